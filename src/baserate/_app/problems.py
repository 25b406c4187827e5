"""Finding the control to show an error beside."""

from dataclasses import replace

from baserate._app.choices import CHOICES, READING, quoted
from baserate._app.request import Request
from baserate._wording.safe import quote
from baserate.errors import InputError

# Without one of these, any question fails in some other way.
_ESSENTIAL = ("label", "positive", "negative", "score", "tp", "fp", "fn", "tn", "sensitivity", "specificity", *READING)


def _problem(request: Request) -> str | None:
    try:
        request.evaluation()
    except InputError as error:
        return str(error)
    return None


def _cause(request: Request, problem: str) -> str | None:
    """Return the choice that an error names first, or else one without which it would not arise."""
    columns = (pair for pair in request.options if pair[0] == "score" or CHOICES[pair[0]].kind.startswith("column"))
    names = [(flag, quote(column)) for flag, column in columns]
    names += ((flag, str(quoted(choice.label))) for flag, choice in CHOICES.items())
    if named := [(flag, name) for flag, name in names if name in problem]:
        return min(named, key=lambda pair: problem.index(pair[1]))[0]
    if request.wanted == "columns" or quote(request.file.name) in problem:
        return "file"
    if request.wanted != "report":
        return None
    if any(flag == "negative" and quote(value) in problem for flag, value in request.options):
        return "negative"
    for flag in dict.fromkeys(flag for flag, _ in reversed(request.options) if flag not in _ESSENTIAL):
        if _problem(replace(request, options=[pair for pair in request.options if pair[0] != flag])) != problem:
            return flag
    return None


def place_of(request: Request, problem: str) -> str | None:
    cause = _cause(request, problem)
    if cause in CHOICES:
        return CHOICES[cause].beside or cause
    return cause
