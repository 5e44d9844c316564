"""Lays out a command's help as a man page."""

import re

from help_text import Help

SUMMARIES = {
    "emurun": "predict the time of an MPI program on a simulated cluster",
    "emucalib": "measure a cluster's network and kernels",
    "emufit": "fit a platform to measurements of a cluster",
    "emucheck": "check a profile against a real run",
    "emuscale": "predict a run that is too large to emulate",
    "emusweep": "run emurun over a grid of settings",
    "emutune": "find the best HPL.dat for a platform",
    "emureport": "turn a trace into one HTML page",
    "emurecord": "record a time-independent trace of a real MPI run",
    "emureplay": "replay a time-independent trace under emurun",
    "emurun-build-hpl": "build a stock HPL with MPICH",
    "emurun-huge-pages": "reserve huge pages for emurun, or give them back",
}


def escaped(text: str) -> str:
    """Without this, what is copied from the page would have typographic dashes and quotes."""
    for plain, roff in [("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti"), ("^", r"\(ha")]:
        text = text.replace(plain, roff)
    text = re.sub(r"[^\x00-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)
    return r"\&" + text if text.startswith(".") else text


def as_typed(words: str, command: str) -> str:
    """Options and the command are bold, and what the user replaces is in italics."""
    pieces = re.split(rf"((?<![\w-])(?:--?[A-Za-z][\w-]*|{command}\b))|(\b[A-Z]+\b)", words)
    fonts = ["{}", r"\fB{}\fR", r"\fI{}\fR"]
    return "".join(fonts[index % 3].format(escaped(piece)) for index, piece in enumerate(pieces) if piece)


def man_page(help: Help, version: str, manual: str) -> str:
    name = help.command
    lines = [f'.TH {name.upper()} 1 "" "emurun {version}" "emurun manual"', ".nh", ".ad l"]
    lines += [".SH NAME", rf"{escaped(name)} \- {escaped(SUMMARIES[name])}", ".SH SYNOPSIS", as_typed(help.usage, name)]
    lines.append(".SH DESCRIPTION")
    for index, paragraph in enumerate(help.paragraphs):
        if paragraph.startswith(" "):
            lines += [".IP", as_typed(paragraph.strip(), name)]
        else:
            lines += [".PP"] * (index > 0) + [escaped(paragraph)]
    if help.sections:
        lines.append(".SH OPTIONS")
    for heading, entries in help.sections.items():
        if len(help.sections) > 1:
            lines.append(f'.SS "{escaped(heading[0].upper() + heading[1:])}"')
        for entry in entries:
            lines += [".TP", as_typed(", ".join(entry.forms()), name), escaped(entry.text) or r"\&"]
    others = ",\n".join(f".BR {escaped(other)} (1)" for other in SUMMARIES if other != name)
    lines += [".SH SEE ALSO", others, ".PP", "The manual starts at", rf"\fI{escaped(manual)}\fR."]
    return "\n".join(lines) + "\n"
