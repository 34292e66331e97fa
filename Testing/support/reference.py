"""Writes docs/reference.md from the command's parser and the modalities' quantities: `make reference`."""

import argparse
import importlib
from collections import defaultdict
from pathlib import Path

from liverus.cli import build_parser
from liverus.study.modality import modalities, modality_of

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
KINDS = sorted((modality.kind for modality in modalities()), reverse=True)
COMMON_COLUMNS = {
    "file, frame": "The path from the folder that holds all inputs, and a cine's frame from 0",
    "subject, exam, date": "See [Whose file is it?](studies.md#whose-file-is-it)",
    "status, reason, notes": "Whether the row is used, why not, and what was assumed",
    "simulated": "The file is marked as simulated",
    "review, redrawn, reviewed_*": "The decision, whether the region is drawn, by whom, and when in UTC",
    "auto_*": "The status and main values before any edit",
    "probability, decision, model_*": "The verdict of a [model](classifiers.md)",
}
HEAD = """\
# Commands and columns

This page is generated from the code by `make reference`. `--help` after any command says the same.
A command exits with 0, with 1 if any input failed, and with 2 for wrong usage.
"""


def commands(parser, words=()):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            helps = {choice.dest: choice.help for choice in action._choices_actions}
            for name, child in action.choices.items():
                below = list(commands(child, (*words, name)))
                yield from below or [(" ".join((*words, name)), helps[name], child)]


def usage(action):
    value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
    words = [*action.option_strings[:1], *[value] * (action.nargs != 0)]
    return " ".join(words) + "..." * (action.nargs in ("+", "*"))


def listed(names, every):
    """The commands that end in one word are named together, if none of them is missing."""
    others = {name.split()[-1] for name in every if name not in names}
    verbs = [name.split()[-1] for name in names]
    short = (
        f"every `{verb}`" if verbs.count(verb) >= len(KINDS) and verb not in others else f"`{name}`"
        for name, verb in zip(names, verbs, strict=True)
    )
    return ", ".join(dict.fromkeys(short))


def options():
    """An option that several commands share stands once."""
    users, found = defaultdict(list), list(commands(build_parser(KINDS)))
    for name, text, parser in found:
        needed = [usage(action) for action in parser._actions if action.required]
        yield f"- `{' '.join(['liverus', name, *needed])}`: {text}"
        for action in parser._actions:
            if action.dest != "help" and not action.required:
                users[usage(action), (action.help or "") % vars(action)].append(name)
    groups = defaultdict(list)
    for option, names in users.items():
        groups[listed(names, [name for name, *_ in found])].append(option)
    yield "\n## Options"
    for names, shared in groups.items():
        yield f"\n{names}\n"
        yield from (f"- `{option}`: {text}".removesuffix(": ") for option, text in shared)


def described(kind):
    """Each of the kind's tables, with what its columns mean. A name may hold a `*`."""
    modality, module = modality_of(kind), importlib.import_module(f"liverus.{kind}.quantities")
    tables = {modality.table: (modality.quantities, module.OTHER_COLUMNS)}
    if modality.exam_table:
        tables[modality.exam_table] = modality.exam_quantities, getattr(module, "OTHER_EXAM_COLUMNS", {})
    return {
        table: {one.column + "*" * one.interval: one.meaning or one.label for one in quantities.values()}
        | other
        for table, (quantities, other) in tables.items()
    }


def columns():
    yield "\n## Columns\n\nAn estimate with a `*` has `_low` and `_high` for its 95% interval."
    tables = {"Every table": COMMON_COLUMNS}
    for kind in KINDS:
        tables |= {f"`{table}` of `{kind} measure`": names for table, names in described(kind).items()}
    for title, names in tables.items():
        yield f"\n{title}\n"
        yield from (f"- `{name.replace(', ', '`, `')}`: {text}" for name, text in names.items())


def page():
    return "\n".join([HEAD, *options(), *columns()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
