"""Types into an interactive bash, to see what its completion does."""

import shlex
import subprocess

TAB = "\t"
ALL = "\x1b*"  # inserts every candidate


def completed(lines, completions, folder, environment):
    """The words of each line after it is typed. bash-completion must find the scripts by itself."""
    start = f"XDG_DATA_DIRS={shlex.quote(str(completions.parents[1]))}\n"
    start += "source /usr/share/bash-completion/bash_completion\n"
    start += "show() { printf '%s\\t' \"$@\"; echo; }\n"
    # Ctrl-A goes to the start of the line, which turns the command into arguments.
    keys = start + "".join(f"{line}\x01show \n" for line in lines) + "exit\n"
    shell = subprocess.run(
        ["bash", "--norc", "--noprofile", "-i"],
        input=keys,
        capture_output=True,
        cwd=folder,
        env=environment | {"INPUTRC": "/dev/null", "HISTFILE": "/dev/null", "TERM": "dumb"},
        text=True,
        timeout=60,
        start_new_session=True,
    )
    return [line.split("\t")[:-1] for line in shell.stdout.splitlines()]
