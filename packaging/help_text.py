"""Reads a command's --help, as CLI11, argparse or we ourselves lay it out, for the manual and the completion."""

import re
from collections import Counter
from dataclasses import dataclass, field

OPTION = r"--?[A-Za-z][\w-]*"


@dataclass
class Entry:
    """An option or a positional argument, such as `-o FILE, --output FILE`, with its explanation."""

    term: str
    text: str = ""

    def forms(self) -> list[str]:
        return re.split(r",\s*(?=-)", self.term)

    def names(self) -> list[str]:
        if not self.term.startswith("-"):
            return []
        others = re.search(r"; also (.*)", self.text)
        return [form.split()[0] for form in self.forms()] + (
            re.findall(rf"(?<!\w){OPTION}", others[1]) if others else []
        )

    def values(self) -> list[str]:
        """What follows the option: `-env NAME VALUE` takes two words."""
        return self.forms()[-1].split()[1:]


@dataclass
class Help:
    command: str
    usage: str = ""
    paragraphs: list[str] = field(default_factory=list)  # one that starts with a space is a command
    sections: dict[str, list[Entry]] = field(default_factory=dict)

    def options(self) -> list[Entry]:
        """Those that only the usage line names come last."""
        listed = [entry for entries in self.sections.values() for entry in entries if entry.names()]
        known = {name for entry in listed for name in entry.names()}
        # In `mpiexec -n N emurecord DIR`, the option is not ours.
        own_usage = self.usage.partition(self.command)[2]
        found = re.findall(rf"(?<![\w-])({OPTION}) ([A-Z][\w|.]*)", own_usage)
        return listed + [Entry(f"{name} {value}") for name, value in found if name not in known]


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def split_entry(line: str, column: int, text_follows: bool) -> Entry:
    if match := re.fullmatch(r"\s+(\S.*?)  +(\S.*)", line):
        return Entry(match[1], match[2])
    # CLI11 leaves a single space after a term that just fits.
    if not text_follows and line[column - 1 : column] == " ":
        return Entry(line[:column].strip(), line[column:])
    return Entry(line.strip())


def parse(command: str, text: str) -> Help:
    result = Help(command)
    lines = text.rstrip().splitlines()
    columns = Counter(match.end() for line in lines if (match := re.match(r"  -.*?\S  +(?=\S)", line)))
    column = columns.most_common(1)[0][0] if columns else 0
    heading, previous = "", "blank"
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line.strip():
            previous = "blank"
        elif line.lower().startswith("usage:") or (previous == "usage" and indentation(line) > 2):
            result.usage = f"{result.usage} {re.sub('(?i)^usage:', '', line).strip()}".strip()
            previous = "usage"
        elif indentation(line) == 0 and line.endswith(":") and previous == "blank":
            heading, previous = line[:-1], "heading"
        elif previous == "entry" and indentation(line) > 2:
            entry = result.sections[heading][-1]
            entry.text = f"{entry.text} {line.strip()}".strip()
        elif indentation(line) > 0 and (line.lstrip().startswith("-") or previous in ("heading", "entry")):
            heading, previous = heading or "options", "entry"
            result.sections.setdefault(heading, []).append(split_entry(line, column, indentation(following) > 2))
        elif previous == "prose" and indentation(line) == 0:
            result.paragraphs[-1] += " " + line
        else:
            result.paragraphs.append(line)
            previous = "command" if indentation(line) > 0 else "prose"
    return result
