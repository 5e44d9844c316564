"""What emucheck tells its user."""

from emutools.check.blame import Rule
from emutools.check.case import Run, Summary

LINES_SHOWN = 8

REMEDIES = {
    "fold": "That memory holds indices, sizes or values that steer the program. Remove the rule, raise its `above`, "
    "or keep those bytes with `private`.",
    "sample": "The program needs what that function computes. Remove the rule, name a function that it calls "
    "instead, or give its results with `returns` and `sets`.",
    "amend": "Those answers steer the program elsewhere than its own do. Correct them, or remove the rule.",
    "defaults": "It applies to the whole program. Remove it, and write rules for the functions that are safe.",
}
REMEDIES["replace"] = REMEDIES["sample"]


def printable(line: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in line)


def quoted(lines: list[str]) -> str:
    return "\n".join(f"  | {printable(line)}" for line in lines[-LINES_SHOWN:])


def new_errors(run: Run, real: Run) -> list[str]:
    """Leaves out what any run of the case says, and the lines that the table repeats."""
    routine = ("emurun: finished after", "emurun: using the profile", "only its timing means something")
    return [line for line in run.errors if line not in real.errors and not any(part in line for part in routine)]


def ending(run: Run) -> str:
    if run.status is None:
        return f"was still running after {run.wall_seconds:.0f} s, and was stopped"
    if run.status < 0:
        return f"was killed by signal {-run.status}"
    if run.summary and run.summary.outcome == "deadlock":
        return "ended in a deadlock"
    return f"ended with status {run.status}" + ("" if run.summary else " and no summary")


def table(real: Summary, profiled: Summary) -> str:
    def column(title: str, summary: Summary) -> list[str]:
        return [
            title,
            f"{summary.messages.count:,}",
            f"{summary.messages.size:,}",
            summary.messages.digest,
            f"{summary.simulated_seconds:.4g} s",
            f"{summary.cpu_seconds:.3g} s",
            f"{summary.peak_memory_bytes / 1e6:,.0f} MB",
        ]

    labels = ["", "messages", "bytes", "digest", "predicted time", "host CPU", "host memory"]
    rows = zip(labels, column("real", real), column("with the profile", profiled), strict=True)
    return "\n".join(f"{label:<14}{left:>20}{right:>20}" for label, left, right in rows)


def difference(real: Summary, profiled: Summary) -> str:
    if real.messages.count != profiled.messages.count:
        return "the profile changes the number of messages"
    if real.messages.size != profiled.messages.size:
        return "the profile changes the sizes of the messages"
    return "the totals agree, but the profile changes who sends how much to whom"


def likeness(real: Summary, profiled: Summary) -> str:
    if real.messages == profiled.messages:
        return "the messages are the same"
    move = profiled.messages.size / max(real.messages.size, 1) - 1
    return f"the messages are as many, and their bytes moved by {move:+.1%}"


def time_moved(before: float, after: float) -> str:
    if before == 0:
        return f"The predicted time went from 0 to {after:.4g} s."
    return f"The predicted time moved by {after / before - 1:+.1%}."


def time_remedy(tolerance: float) -> str:
    return (
        f"That is beyond the --tolerance of {100 * tolerance:g}%. Repeat the check on a quiet host. If it stays, give "
        "`work` to a sampled function whose calls differ, or correct the costs. If garbage changes how long it takes, "
        "[[replace]] it, at the time that --advise lists. emuscale needs no profile."
    )


def blame(rules: list[Rule]) -> str:
    lines = [f"The check passes without {'this rule' if len(rules) == 1 else 'these rules'}:"]
    for rule in rules:
        lines += [f"  {printable(str(rule))}", f"    {REMEDIES[rule.kind]}"]
    if len(rules) > 1:
        lines.append(
            "Or the program tests its numbers in one place, as for convergence or a pivot. Then fix the number of its "
            "iterations, or [[replace]] the function that answers, with `returns` or `sets`."
        )
    return "\n".join(lines)
