"""The message templates in the source, and their fields."""

import ast
import re
import string
from pathlib import Path

import baserate
from baserate._commands import main
from baserate._outputs.terminal.program import prose

PACKAGE = Path(baserate.__file__).parent


def templates():
    """Each template, with a file that uses it. A template that is not a literal could not be translated."""
    found = {}
    for file in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("msg", "bad_input"):
                found.setdefault(ast.literal_eval(node.args[0]), file.relative_to(PACKAGE).as_posix())
    for command in (main, *main.commands.values()):
        texts = [*prose(command), *(option.help for option in command.params if getattr(option, "help", None))]
        found |= {text: "help" for text in texts if text not in found}
    return found


def fields(template):
    """Each field with its format. Japanese has no plural, so a plural form counts as a count."""
    parts = string.Formatter().parse(template)
    return {(name, "count" if "|" in spec else spec) for _, name, spec, _ in parts if name}


def note_codes():
    sources = (file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    return sorted({code for source in sources for code in re.findall(r'\b(?:Note\)?|_?note)\(\s*"(\w+)"', source)})
