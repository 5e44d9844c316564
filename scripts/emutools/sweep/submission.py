"""Hands job arrays to sbatch, and tells a queue that is full from a request that is wrong.

Only the controller knows what room the associations, the QOS and everybody's jobs leave, so its refusal is the measure.
"""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence

from emutools.errors import InputError
from emutools.output import one_line

# sbatch says this of MaxJobCount, and would go on for minutes with an array that may never fit.
RETRYING = "sleeping and retrying"
OWN_LIMIT = r"AssocMaxSubmitJobLimit|QOSMaxSubmitJobPerUserLimit"
SHARED_LIMIT = (
    rf"GrpSubmitJobsLimit|MaxSubmitJobsPerAccount|{RETRYING}|temporarily unavailable|Unable to create job record"
)
# Limits of time and size end in the same words, after a line with their name.
SOME_POLICY = "job submit limit"
NAMED_POLICY = r"error: (QOS|Assoc|Max)\w+"


class QueueFull(InputError):
    def __init__(self, complaint: str) -> None:
        super().__init__(complaint)
        self.counts_other_users = bool(re.search(SHARED_LIMIT, complaint))


def refusal(said: str) -> InputError:
    unnamed = SOME_POLICY in said and not re.search(NAMED_POLICY, said)
    kind = QueueFull if unnamed or re.search(f"{OWN_LIMIT}|{SHARED_LIMIT}", said) else InputError
    return kind(f"sbatch failed: {one_line(said.strip())}")


def submit_script(options: Sequence[str], script: str) -> str:
    """The job's id."""
    with tempfile.TemporaryFile() as answer:
        try:
            sbatch = subprocess.Popen(
                ["sbatch", "--parsable", *options], stdin=subprocess.PIPE, stdout=answer, stderr=subprocess.PIPE
            )
        except FileNotFoundError:
            raise InputError("cannot find sbatch. Run this on a machine that submits to Slurm.") from None
        assert sbatch.stdin and sbatch.stderr
        said = ""
        with sbatch:
            try:
                with contextlib.suppress(BrokenPipeError), sbatch.stdin:
                    sbatch.stdin.write(os.fsencode(script))
                for line in sbatch.stderr:
                    said += line.decode(errors="replace")
                    if RETRYING in said:
                        break
                else:
                    sbatch.wait()
            finally:
                sbatch.kill()
        answer.seek(0)
        if number := re.search(rb"^\d+", answer.read(), re.M):
            return number[0].decode()
    if sbatch.returncode != 0:
        raise refusal(said)
    raise InputError("sbatch submitted no job. Check the options given to it.")
