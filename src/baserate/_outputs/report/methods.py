"""The report's methods text. The paper's writer words each part's sentences, and the script keeps those on show."""

from collections.abc import Sequence
from dataclasses import replace

from baserate._core.analysis.analysis import Analysis, Test, by_score
from baserate._core.analysis.question import EVERYTHING, NO_ESTIMATES
from baserate._formulas.caches import Memo
from baserate._outputs.report.packing import Json
from baserate._outputs.text import methods, phrases, references
from baserate._outputs.text.methods import Methods, paragraph
from baserate._outputs.text.references import PAPERS, References
from baserate._version import __version__
from baserate._wording.messages import Message, msg, sentences, translate

_SHOWN = replace(EVERYTHING, yes_no_areas=False)


class Unnumbered(References):
    """Marks citations with the papers' keys, for the script to number."""

    def cite(self, text: object, *papers: str) -> object:
        return Message("{text} ⟦{papers}⟧", {"text": text, "papers": ",".join(papers)}) if papers else text


def _narrowed(analysis: Analysis, tests: Sequence[Test]) -> Analysis:
    return replace(analysis, tests=tests, _memory=Memo())


def writer_of(analysis: Analysis, tests: Sequence[Test] | None = None) -> Methods:
    """Return the paper's writer, which knows only these tests if any are given."""
    return Methods(analysis if tests is None else _narrowed(analysis, tests), _SHOWN, Unnumbered())


def of_test(test: Test, analysis: Analysis, opening: Message | None) -> Json:
    """Word what is true of one test. A table that has no scores describes its own data, after any `opening`."""
    writer = writer_of(analysis, [test])
    found: Json = {
        "assumptions": paragraph(map(methods.in_a_manuscript, test.assumptions)),
        "curves": paragraph(writer.curves()),
    }
    if test.first.evidence is None:
        alone = Methods(replace(writer.analysis, groups={}), NO_ESTIMATES, writer.references)
        found["data"] = [paragraph([*filter(None, [opening]), *alone.design()])]
    return found


def _in_groups(analysis: Analysis, score: str | None, tests: Sequence[Test]) -> str:
    """Say how one score's groups got their cut-offs."""
    text = sentences(phrases.group_cut_offs(_narrowed(analysis, tests), named=False))
    return str(msg("{name}: {text}", name=score, text=text)) if text and len(analysis.scores) > 1 else text


def shared(analysis: Analysis) -> Json:
    """Word what holds in every view, and give the templates that the script fills in with the view's own numbers."""
    writer = Methods(analysis, NO_ESTIMATES, Unnumbered())
    seeded = analysis.tests[0].first.sizes or any(each.prevalence.measured for each in analysis.findings)
    seeded = seeded or any(each.corrected_matrix for each in analysis.findings)
    software = [
        msg("Calculations used baserate {version}.", version=__version__),
        *([msg("The random seed was {seed}.", seed=analysis.question.confidence.seed)] if seeded else []),
    ]
    named = {
        "intervals": references.interval_methods(clustered=writer.clustered),
        "paired": references.paired_methods(clustered=writer.clustered),
    }
    cite = writer.references.cite
    return {
        "data": writer.data() if analysis.groups else [],
        "inGroups": [_in_groups(analysis, score, tests) for score, tests in by_score(analysis.tests).items()],
        "optimism": str(writer.correction()),
        "software": sentences(software),
        "templates": {key: translate(text.template) for key, text in methods.SENTENCES.items()},
        **{kind: {method: str(cite(*name)) for method, name in names.items()} for kind, names in named.items()},
        "papers": PAPERS,
    }
