"""Finds the lines of the test programs by the comments that end them."""

from pathlib import Path


def line(source, mark):
    """As a report gives it: "file:number"."""
    lines = (Path(__file__).parent / source).read_text().splitlines()
    (number,) = (number for number, text in enumerate(lines, 1) if text.endswith((f"// {mark}", f"! {mark}")))
    return f"{source}:{number}"
