#!/usr/bin/env python3
"""Stands before the real sbatch and refuses as accounting does, which a Slurm without a database cannot.

The messages are those in Slurm 22.05's libslurmfull.so. As in Slurm, each task of an array counts.
"""

import os
import re
import subprocess
import sys

queued = subprocess.check_output(["squeue", "--me", "--noheader", "--array"]).count(b"\n")
tasks = int(re.search(r"--array=0-(\d+)", " ".join(sys.argv))[1]) + 1
if queued + tasks > int(os.environ["LIMIT"]):
    sys.exit(
        f"sbatch: error: {os.environ['REASON']}\nsbatch: error: Batch job submission failed: "
        "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    )
os.execv(os.environ["REAL_SBATCH"], sys.argv)
