"""The entry point for a paper's table."""

from collections.abc import Iterable
from dataclasses import replace

from baserate._api.analyse import Result, analyse, question_of, speaking_for
from baserate._results.prevalence import AnyPrevalence
from baserate._tables import paper_files
from baserate._text import checks
from baserate._text.output import PathLike


def write_table(
    result: Result,
    path: PathLike,
    *,
    prevalences: Iterable[AnyPrevalence] | None = None,
    agreement: bool | None = None,
    language: str | None = None,
) -> None:
    """Write a journal's table of accuracy, and one of differences, with footnotes for the methods.

    Args:
        result: As for `report`. An `Evaluation` brings its cut-offs, level and other options.
        path: A name that ends in .docx, .xlsx, .md or .tex. A Word file also holds the methods text.
        prevalences: Where to give PPV and NPV, beside the prevalences that `result` has.
        agreement: As in `evaluate`.
        language: "en" or "ja".

    Raises:
        InputError: If the table would have more than 500 rows, or the file cannot be written.
    """
    with speaking_for(result, language):
        question = question_of(result)
        if agreement is not None:
            question = replace(question, agreement=checks.flag("agreement", agreement))
        paper_files.write(analyse(result, question, prevalences, None), path)
