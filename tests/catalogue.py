"""The message templates in the source, and their fields."""

import ast
import inspect
import re
import string
from collections import defaultdict
from pathlib import Path

import baserate
from baserate._commands import main
from baserate._outputs.terminal.program import prose

PACKAGE = Path(baserate.__file__).parent


def _folder(file):
    """The job or the layer that a source file belongs to."""
    parts = file.relative_to(PACKAGE).parts
    return "/".join(parts[: 2 if parts[0] == "_jobs" else 1])


def templates():
    """Each template, with the folders that use it. A template that is not a literal could not be translated."""
    found, literals = defaultdict(set), defaultdict(set)
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("msg", "bad_input"):
                found[ast.literal_eval(node.args[0])].add(_folder(file))
            elif isinstance(node, ast.Constant):
                literals[node.value].add(_folder(file))
    for command in (main, *main.commands.values()):
        for text in prose(command):
            found[text].add(_folder(Path(inspect.getfile(command.callback))))
        for text in filter(None, (getattr(option, "help", None) for option in command.params)):
            found[text] |= literals[text]
    return dict(found)


def catalogue_for(folders):
    """The catalogue of the one folder that uses a template, or else the shared one."""
    own = [f"{folder}/ja.po" for folder in folders if (PACKAGE / folder).is_dir()]
    return own[0] if len(own) == len(folders) == 1 else "_wording/ja.po"


def fields(template):
    """Each field with its format. Japanese has no plural, so a plural noun counts as a count and a verb as nothing."""
    parts = string.Formatter().parse(template)
    found = {(name, "count" if "#" in spec else spec) for _, name, spec, _ in parts if name}
    return {(name, spec) for name, spec in found if "|" not in spec}


def note_codes():
    sources = (file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    return sorted({code for source in sources for code in re.findall(r'\b(?:Note\)?|_?note)\(\s*"(\w+)"', source)})
