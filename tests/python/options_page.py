"""Prints docs/options.md from the program's --help: options_page.py PROGRAM"""

import re
import subprocess
import sys
from collections import defaultdict

INTRODUCTION = """# Options

This is what `mechgraph COMMAND --help` prints, with each option given once. `./dev options-page` writes it.
[Running](running.md#configs) says how to put options in a config. Every command also has `--config FILE`, `--json`,
`--threads N` and `--quiet`, which leaves out progress and notes.
A sweep takes the options of its `command`, and `--vary.NAME` for each. `fetch` takes those of `run`, `train` and
`circuit discover`. `circuit study` has [defaults of its own](circuit-paper.md).

## Commands

| command | does | example |
| --- | --- | --- |"""


def help_of(program: str, *command: str) -> str:
    return subprocess.run([program, *command, "--help"], check=True, capture_output=True, text=True).stdout


def cell(text: str) -> str:
    return re.sub(r"([|*<])", r"\\\1", text)


def page(program: str) -> str:
    lines = [INTRODUCTION]
    takers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for command in re.findall(r"^  (\S+(?: \S+)?)  ", help_of(program), re.MULTILINE):
        own, _ = help_of(program, *command.split()).split("\noptions of every command:\n")
        head, *listings = re.split(r"\n(?:common |other )?options:\n", own)
        usage, purpose, _, _, example = (line.strip() for line in head.splitlines())
        if not example.removeprefix("source <(").startswith(f"mechgraph {command}"):
            raise ValueError(f"the example of {command} is {example}")
        usage = usage.removeprefix("usage: mechgraph ").removesuffix(" [OPTIONS]")
        lines.append(f"| `{usage}` | {cell(purpose)} | `{example}` |")
        for entry in re.split(r"^  --", "".join(listings), flags=re.MULTILINE)[1:]:
            name, _, *words = entry.split()
            meaning = " ".join(words)
            if command == "circuit study":  # its defaults depend on the study
                meaning = next((known for own, known in takers if own == name and known.startswith(meaning)), meaning)
            if command != "fetch":
                takers[name, meaning].append(command)

    sections: dict[str, list[list[str]]] = defaultdict(list)
    for (name, meaning), commands in sorted(takers.items(), key=lambda entry: ("." in entry[0][0], entry[0][0])):
        # The steps of a sweep count as one.
        names = dict.fromkeys(re.sub(r"^sweep (?!merge).*", "sweep", command) for command in commands)
        section = f"[{name.partition('.')[0]}]" if "." in name else "Without a section"
        sections[section].append([f"`{name}`", cell(meaning), ", ".join(names)])
    for section, rows in sections.items():
        table = [["option", "meaning [default]", "commands"], ["---"] * 3, *rows]
        lines += ["", f"## {section}", ""]
        if len({row[2] for row in rows}) == 1:
            lines += [f"Commands: {rows[0][2]}.", ""]
            table = [row[:2] for row in table]
        lines += [f"| {' | '.join(row)} |" for row in table]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(sys.argv[1]), end="")
