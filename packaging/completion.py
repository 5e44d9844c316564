"""Turns the commands' options into tables for completion.bash, and into zsh's own form."""

import re
import shlex
from dataclasses import dataclass

from help_text import Entry, Help

Names = dict[str, list[str]]  # what is shipped, by option


@dataclass
class Value:
    """What may be offered for one word after an option."""

    paths: str  # "files", "folders" or "none"
    words: list[str]


def values_of(option: Entry, shipped: Names) -> list[Value]:
    values = []
    for value in option.values():
        words = [word for word in re.split("[|,]", value.strip("{}")) if re.fullmatch(r"[a-z][a-z0-9-]*", word)]
        names = [word for name in option.names() for word in shipped.get(name, [])]
        is_file = re.search(r"FILE|PATH|\.[a-z]+$", value) or "--platform" in option.names()
        values.append(
            Value("files" if is_file else "folders" if re.search("DIR|FOLDER", value) else "none", words + names)
        )
    return values


def options_of(help: Help, emurun: Help) -> list[Entry]:
    options = help.options() + (emurun.options() if "[options of emurun]" in help.usage else [])
    if not any("--help" in option.names() for option in options):
        options.append(Entry("--help", "Print the help"))
    # -DNAME stands for many options, and is none.
    return [option for option in options if not re.fullmatch("-[A-Z]{2,}", option.term)]


def first_operand(help: Help) -> str:
    return "program" if "] program [arguments]" in help.usage else "file"


def for_bash(helps: list[Help], shipped: Names, driver: str) -> str:
    lines = ["declare -gA _emurun_options _emurun_values _emurun_operand"]
    for help in helps:
        options = options_of(help, helps[0])
        names = dict.fromkeys(name for option in options for name in option.names())
        lines.append(f"_emurun_options[{help.command}]={shlex.quote(' '.join(names))}")
        lines.append(f"_emurun_operand[{help.command}]={first_operand(help)}")
        for option in options:
            for name in option.names():
                for position, value in enumerate(values_of(option, shipped), start=1):
                    offer = shlex.quote(" ".join([value.paths, *value.words]))
                    lines.append(f"_emurun_values[{help.command},{name},{position}]={offer}")
    commands = " ".join(help.command for help in helps)
    return driver + "\n" + "\n".join(lines) + f"\ncomplete -F _emurun_complete {commands}\n"


def zsh_action(value: Value) -> str:
    paths = {"files": "_files", "folders": "_files -/", "none": " "}[value.paths]
    words = " ".join(value.words)
    return paths if not words else f"({words})" if value.paths == "none" else f"{{compadd {words}; {paths}}}"


def for_zsh(helps: list[Help], shipped: Names) -> str:
    lines = ["#compdef " + " ".join(help.command for help in helps), "case $service in"]
    for help in helps:
        specifications = {}
        for option in options_of(help, helps[0]):
            text = re.sub(r"([][:\\])", r"\\\1", option.text)
            actions = "".join(f":value:{zsh_action(value)}" for value in values_of(option, shipped))
            for name in option.names():
                specifications[name] = f"*{name}{'=' if actions and name.startswith('--') else ''}[{text}]{actions}"
        rest = "(-)*::command:_normal" if first_operand(help) == "program" else "*:file:_files"
        arguments = " \\\n    ".join(map(shlex.quote, [*specifications.values(), rest]))
        lines.append(f"  {help.command}) _arguments -S {arguments} ;;")
    return "\n".join([*lines, "esac\n"])
