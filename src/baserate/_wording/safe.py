"""Escaping users' text for terminals, shells, spreadsheets and Markdown."""

import codecs
import os
import re
import shlex
import sys
import unicodedata

_LONGEST_QUOTE = 60
# XML cannot hold these, nor control characters.
_NOT_CHARACTERS = "\ufffe\uffff"
# A codec error handler that substitutes ASCII. Japanese Windows' code page has no en dash, for example.
LOOK_ALIKE = "baserate.look_alike"
_PLAINER = dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "-") | {
    "≥": ">=",
    "≤": "<=",
    "≈": "~",
    "∞": "inf",
    "×": "x",
    "±": "+/-",
    "²": "^2",
    "³": "^3",
    "µ": "u",
    "μ": "u",
}


def _look_alike(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    char = error.object[error.start]
    return _PLAINER.get(char) or ascii(char)[1:-1], error.start + 1


codecs.register_error(LOOK_ALIKE, _look_alike)


def for_console(text: str) -> str:
    """What `print` can write without an error, whatever the encoding of standard output."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, LOOK_ALIKE).decode(encoding)


def _is_control(char: str) -> bool:
    return char in _NOT_CHARACTERS or unicodedata.category(char) in {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey and a figure cannot draw."""
    if text.isprintable():
        return text
    return "".join(char.encode("unicode_escape").decode() if _is_control(char) else char for char in text)


def quote(value: object) -> str:
    """A value as a message cites it: text in quotes and of bounded length, anything else bare."""
    text = str(value)
    text = printable(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
    return f"'{text}'" if isinstance(value, str) else text


def for_shell(word: str) -> str:
    if re.fullmatch(r"[\w./-]+", word):
        return word
    if sys.platform == "win32":
        return '"' + printable(word).replace('"', '""') + '"'
    if printable(word) == word:
        return shlex.quote(word)
    # A terminal would obey these characters, so the shell is given their bytes.
    spelt = (c if c.isalnum() else "".join(f"\\x{byte:02x}" for byte in os.fsencode(c)) for c in word)
    return f"$'{''.join(spelt)}'"


def is_formula(text: str) -> bool:
    return unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    text = printable(text)
    return "'" + text if is_formula(text) else text


def for_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w))", r"\\\1", printable(text))
