"""Users' text stays text, wherever it is shown."""

import re
import unicodedata

_LONGEST_QUOTE = 60


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey and a figure cannot draw."""
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) in {"Cc", "Cf", "Cs", "Zl", "Zp"} else char
        for char in text
    )


def quote(value: object) -> str:
    """A value as a message cites it: text in quotes and of bounded length, anything else bare."""
    text = str(value)
    text = printable(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
    return f"'{text}'" if isinstance(value, str) else text


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    text = printable(text)
    return "'" + text if unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@")) else text


def for_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w))", r"\\\1", printable(text))
