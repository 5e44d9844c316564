"""Turns a prediction into the summary and the last line that emurun would give."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from emutools.check.case import SUMMARY_FORMAT
from emutools.output import write_whole
from emutools.scale.method import Prediction
from emutools.scale.player import FOLDED
from emutools.scale.request import OF_PROGRAM
from emutools.scale.runs import Run
from emutools.sweep.point import read_json

DOUBTFUL_CHECK_ERROR = 0.1


def write_summary(path: Path, summary: Mapping[str, Any]) -> None:
    write_whole({path: (json.dumps(summary, indent=2) + "\n").encode()})


def mark_unfinished(path: Path) -> None:
    """Or a failure would leave an earlier number in the place of the one that was asked for."""
    earlier = read_json(path, SUMMARY_FORMAT) if path.is_file() else {}
    if {"emurun_version", "outcome"} <= earlier.keys():
        write_summary(path, {key: earlier[key] for key in ("format", "emurun_version")} | {"outcome": "unfinished"})


def new_warnings(prediction: Prediction) -> list[str]:
    """Those of the player, which is on the very platform, have been said."""
    learnt = (
        text for run in prediction.teachers for text in run.summary["warnings"] if "the platform" not in str(text)
    )
    warnings = [text for text in dict.fromkeys(map(str, learnt)) if text not in prediction.played.summary["warnings"]]
    if abs(error := prediction.check["error"]) > DOUBTFUL_CHECK_ERROR:
        warnings.append(
            f"the check on {prediction.check['ranks']} ranks is off by {error:+.0%}, and the prediction may be off by "
            "more. The work of a rank changes with their number, or this machine was busy."
        )
    return warnings


def as_json_text(word: str) -> str | list[int]:
    encoded = os.fsencode(word)
    return word if encoded.decode(errors="replace") == word else list(encoded)


def summary_of(prediction: Prediction, command: Sequence[str], runs: Sequence[Run], seconds: float) -> dict[str, Any]:
    played, teacher = prediction.played, prediction.teachers[-1].summary
    summary = dict(played.summary)
    if played.steps_played < played.steps:

        def for_all_steps(count: int) -> int:
            return round(count / played.share_played)

        summary |= {key: for_all_steps(summary[key]) for key in ("messages", "bytes")} | {"message_digest": None}
        summary["collectives"] = {
            name: {algorithm: for_all_steps(count) for algorithm, count in counts.items()}
            for name, counts in summary["collectives"].items()
        }
    of_program = {key: value for key, value in teacher["settings"].items() if f"--{key}" in OF_PROGRAM}
    usage = os.times()
    return summary | {
        "simulated_seconds": played.seconds,
        "cpu_seconds": usage.user + usage.system + usage.children_user + usage.children_system,
        "wall_seconds": seconds,
        "peak_memory_bytes": max(each["peak_memory_bytes"] for each in [summary, *(run.summary for run in runs)]),
        "results_are_real": False,
        "warnings": [text for text in summary["warnings"] if FOLDED not in text] + new_warnings(prediction),
        "settings": summary["settings"] | of_program | {"command": list(map(as_json_text, command))},
        "scale": {
            "method": prediction.method,
            "learnt_from": [run.ranks for run in prediction.teachers],
            "check": prediction.check,
            "steps": played.steps,
            "steps_played": played.steps_played,
            "spread_seconds": played.spread,
            "barrier_seconds": played.barriers,
        },
    }


def closing_line(prediction: Prediction) -> str:
    played, check = prediction.played, prediction.check
    line = f"{played.summary['outcome']} after {played.seconds:.6g} s of simulated time"
    if played.steps_played < played.steps:
        line += f", give or take {played.spread:.2g} s from playing {played.steps_played:,} of {played.steps:,} steps"
    elsewhere = f" of {check['platform']}" if check["platform"] != played.summary["platform"]["name"] else ""
    return (
        f"{line}; the check on {check['ranks']} ranks{elsewhere} is off by {check['error']:+.1%}{played.known_errors}"
    )
