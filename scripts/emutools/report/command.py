"""The command line of emureport."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from emutools.errors import InputError
from emutools.inputs import note_inputs
from emutools.output import refuse_inputs, write_whole
from emutools.report.page import page
from emutools.report.trace import read_trace


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="emureport", description="Turns a trace into one self-contained HTML page that shows where the time goes."
    )
    add = parser.add_argument
    add("trace", type=Path, metavar="TRACE.json", help="a file written by emurun --trace")
    add("-o", "--output", type=Path, metavar="FILE", help="the page (default: the trace's name, ending in .html)")
    add("--max-states", type=positive, default=2_000_000, metavar="N", help="merge beyond this (default: %(default)s)")
    add("--max-messages", type=positive, default=500_000, metavar="N", help="sample beyond this (default: %(default)s)")
    return parser.parse_args(words)


def check_output(output: Path, trace: Path) -> None:
    """Before the trace is read, which may take minutes."""
    note_inputs([trace], "trace")
    refuse_inputs([output], "Name another file with -o.")
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file. Name one with -o, as in -o report.html.")
    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise InputError(f"cannot write {output}: {output.parent} is not a writable folder. Name another file with -o.")


def report(options: argparse.Namespace) -> None:
    if not options.trace.exists() or options.trace.is_dir():
        raise InputError(f"there is no file {options.trace}. Make a trace with emurun --trace FILE.json.")
    if not options.output and not options.trace.is_file():
        raise InputError(f"{options.trace} is a pipe, and gives the page no name. Add -o report.html.")
    output = options.output or options.trace.with_suffix(".html")
    check_output(output, options.trace)
    trace = read_trace(options.trace, options.max_states, options.max_messages)
    contents = page(trace)
    write_whole({output.resolve(): contents})
    print(f"Wrote {output} ({len(contents) / 1e6:.2f} MB).")
    if trace.states.resolution:
        print(f"Its timeline merges states shorter than {trace.states.resolution / 1e9:.3g} s.")
    if trace.messages.one_in > 1:
        print(f"Its arrows are a sample of one message in {trace.messages.one_in}.")
    if trace.states.resolution or trace.messages.one_in > 1:
        print("For every detail, trace less, with emurun --trace-window or --trace-ranks.")


def main(words: Sequence[str] | None = None) -> int:
    options = parse(words)
    try:
        report(options)
        return 0
    except InputError as error:
        print(f"emureport: {error}", file=sys.stderr)
    except OSError as error:
        print(f"emureport: {error.filename or 'cannot write the page'}: {error.strerror}.", file=sys.stderr)
    return 2
