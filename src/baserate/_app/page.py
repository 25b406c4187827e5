"""The page itself. It holds its words in both languages, so that changing the language keeps what was entered."""

from importlib import resources

from baserate._app.choices import CHOICES, RULES
from baserate._outputs.report import page as report
from baserate._version import __version__
from baserate._wording.messages import LANGUAGES, Message, msg, speaking

MOST_MEGABYTES = 100
MOST_BYTES = MOST_MEGABYTES * 1_000_000
EXAMPLE = "wdbc.csv"

_TEXTS = {
    "title": msg("What is this test worth at your prevalence?"),
    "private": msg("Your file stays on this computer, and no copy of it is kept."),
    "have": msg("What do you have?"),
    "evaluate": msg("A file of patients"),
    "matrix": msg("A 2x2 table"),
    "sweep": msg("A sensitivity and a specificity"),
    "drop": msg("Drop a file here, or choose one"),
    "formats": msg("Excel, CSV or the like, with a row for each patient. Up to {n} MB.", n=MOST_MEGABYTES),
    "example": msg("Use the example"),
    "credit": msg("Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street. CC BY 4.0."),
    "saveExample": msg("Download this file"),
    "reading": msg("How the file is read"),
    "column": msg("column"),
    "kind": msg("kind"),
    "values": msg("values"),
    "confirm": msg("Check these choices"),
    "guessed": msg("They are guesses, from the columns' names and values."),
    "unguessed": msg("No pair of columns looks like an outcome and a marker. Choose them."),
    "none": msg("None"),
    "end": msg("End date, if that is a start date"),
    "direction": msg("Direction"),
    "usual": msg("High values are taken to mean the condition"),
    "grades": msg("Grades, lowest first: low, mid, high"),
    "whichResult": msg("Which result is positive?"),
    "manyValues": msg("This column has too many different values for an outcome. Choose one that has a few."),
    "unread": msg("Cancelled. Drop the file again to read it."),
    "more": msg("Groups, clusters, follow-up and the cut-off"),
    "together": msg("Groups and clusters"),
    "followUp": msg("Follow-up"),
    "cutOff": msg("The cut-off"),
    "rule": msg("Rule for the cut-off"),
    "youden": msg("Best sum of sensitivity and specificity (Youden)"),
    "goal": msg("Goal"),
    "goalHelp": msg("Such as 90%. A cost is a number, such as 10."),
    "gaps": msg("Missing values and weights"),
    "run": msg("Show the report"),
    "cancel": msg("Cancel"),
    "cancelled": msg("Cancelled. Your choices are kept."),
    "working": msg("Working"),
    "result": msg("The report"),
    "table": msg("Download the Word table"),
    "plot": msg("Download the figure"),
    "report": msg("Download the report"),
    "copy": msg("Copy the command"),
    "copied": msg("Copied"),
    "selected": msg("Selected: press Ctrl+C"),
    "repeats": msg("This command repeats it, in the folder of the file:"),
    "asChosen": msg("The downloads are for the choices above, wherever you move the report's own controls."),
    "noFile": msg("Drop a file first, or use the example."),
    "oneFile": msg("Several files arrived. Drop one at a time."),
    "unreadable": msg("This could not be read. If it is a folder, drop a file from it."),
    "tooLarge": msg(
        "This file is larger than the page's limit of {n} MB. Save only the columns that you need, or use the command "
        "baserate evaluate, which takes larger files.",
        n=MOST_MEGABYTES,
    ),
    "gone": msg("baserate is no longer running. Start it again, and open the new address that it prints."),
    "noScript": msg("This page needs JavaScript."),
}


def asset(name: str) -> str:
    return (resources.files("baserate._app") / "assets" / name).read_text(encoding="utf-8")


def _in_each_language(text: Message) -> dict[str, str]:
    found = {}
    for language in LANGUAGES:
        with speaking(language):
            found[language] = str(text)
    return found


def refusal() -> str:
    return "\n".join(_in_each_language(msg("Open the whole address that baserate app printed.")).values())


def html(language: str | None) -> str:
    texts = dict(_TEXTS)
    for flag, choice in CHOICES.items():
        texts |= {f"{flag}.label": choice.label} | ({f"{flag}.help": choice.help} if choice.help else {})
        texts |= {f"{flag}={value}": entry for value, entry in choice.entries.items()}
    data = {
        "language": language,
        "texts": {key: _in_each_language(text) for key, text in texts.items()},
        "mostBytes": MOST_BYTES,
        "example": EXAMPLE,
    }
    return report.template(asset("page.html")).render(
        data=data,
        choices=CHOICES,
        rules=RULES,
        version=__version__,
        style=report.asset("layout.css") + asset("page.css"),
        script=asset("form.js") + asset("main.js"),
    )
