"""The methods paragraph, for a paper."""

from collections.abc import Iterator

from baserate._analysis import WIDENED, Analysis, Detail, Estimate
from baserate._text import numbers
from baserate._text.labels import label
from baserate._text.messages import Message, msg, sentences
from baserate._version import __version__

_METHODS = {
    "exact": msg("the Clopper-Pearson method"),
    "wilson": msg("Wilson's score method"),
    "mover": msg("the method of variance estimates recovery (MOVER) on Clopper-Pearson limits"),
    "logit": msg("Mercaldo's logit method"),
    "adjusted_logit": msg("Mercaldo's adjusted logit method"),
    "log": msg("the log method"),
    "joint": msg("joint draws of sensitivity, specificity and prevalence"),
    "newcombe": msg("Newcombe's score method, widened where DeLong's variance is larger"),
    "delong": msg("DeLong's method"),
    "dirichlet": msg("a Bayesian bootstrap with one extra positive and one extra negative"),
    "korn_graubard": msg("Korn and Graubard's method"),
    "bootstrap": msg("the stratified percentile bootstrap"),
}
_TESTS = {
    "delong": msg("DeLong's test for ROC areas"),
    "delong" + WIDENED: msg("DeLong's test for ROC areas, with its variance widened for the sampling weights"),
    "dirichlet": msg("a paired Bayesian bootstrap for average precision"),
    "mcnemar": msg("McNemar's exact test for sensitivity and specificity"),
    "mcnemar" + WIDENED: msg("McNemar's test on effective counts for sensitivity and specificity"),
}
_CLUSTERED_METHODS = _METHODS | {
    "exact": msg("the Clopper-Pearson method on effective counts"),
    "newcombe": msg("Newcombe's score method, widened where the clusters' variance is larger"),
    "delong": msg("Obuchowski's method"),
}
_CLUSTERED_TESTS = _TESTS | {
    "delong": msg("Obuchowski's test for ROC areas"),
    "delong" + WIDENED: msg("Obuchowski's test for ROC areas, with its variance widened for few clusters"),
}
_ALTERNATIVES = {
    "two-sided": msg("P values are two-sided."),
    "greater": msg("P values are one-sided, for the first score being higher."),
    "less": msg("P values are one-sided, for the first score being lower."),
}
_RANDOM = {"joint", "dirichlet", "bootstrap"}
_DESCRIBED = Detail(
    ("ppv", "npv", "accuracy", "sensitivity", "specificity", "lr_pos", "lr_neg"), ("roc_auc", "average_precision")
)
_ROW_NOTES = {
    "rows_left_out",
    "rows_without_group",
    "censored_values",
    "paired_rows",
    "reweighted",
    "partial_verification",
    "partly_labelled",
    "indeterminate",
}


def _about(score: str | None, group: str | None, text: Message) -> Message:
    names = [name for name in (score, group) if name is not None]
    return msg("[{names:join}] {text}", names=names, text=text) if names else text


def _rows(analysis: Analysis) -> Iterator[Message]:
    groups: dict[str | None, dict[str | None, Message]] = {}
    designs: list[Message] = []
    for test in analysis.tests:
        data, *design = test.describe()
        groups.setdefault(test.first.group, {})[test.first.score] = data
        designs += design
    for group, scores in groups.items():
        alike = len(set(map(str, scores.values()))) == 1
        yield from (_about(None if alike else score, group, text) for score, text in scores.items())
    yield from (
        _about(note.score, note.group, Message("{note}", {"note": note}))
        for note in analysis.notes(_DESCRIBED)
        if note.code in _ROW_NOTES
    )
    yield from designs


def _cut_offs(analysis: Analysis) -> Iterator[Message]:
    for finding in analysis.findings:
        point = finding.point
        if point is None:
            if finding.refusal:
                text = msg("No cut-off met the goal at a prevalence of {p:percent}.", p=finding.prevalence.value)
                yield _about(finding.score, finding.group, text)
        elif point.threshold is not None:
            cut_off = finding.cut_off_text if finding.evidence else numbers.exact(point.threshold)
            text = msg("The cut-off for a positive result was {cut_off} ({rule}).", cut_off=cut_off, rule=point.how)
            yield _about(None, finding.group, text)
    if any(finding.corrected_point for finding in analysis.findings):
        yield msg("Estimates at a cut-off chosen from the data were corrected for optimism by Harrell's bootstrap.")


def _prevalences(analysis: Analysis) -> Iterator[Message]:
    shown = dict.fromkeys(str(prevalence.describe()) for prevalence in analysis.question.prevalences)
    if shown:
        yield msg(
            "Results were re-expressed at a prevalence of {prevalences:and} by reweighting the two classes.",
            prevalences=shown,
        )
    yield msg(
        "Moving to another prevalence assumes that sensitivity and specificity carry over, which spectrum bias, "
        "matched controls or partial verification can break."
    )


def _intervals(analysis: Analysis) -> Iterator[Message]:
    # For each method, its measures and whether each was taken in the sample as it stands.
    uses: dict[str, dict[str, set[bool]]] = {}
    for finding in analysis.findings:
        for name, found in {**finding.measures(_DESCRIBED), **finding.areas(_DESCRIBED)}.items():
            if isinstance(found, Estimate):
                uses.setdefault(found.method, {}).setdefault(name, set()).add(finding.prevalence.cohort)

    def named(name: str, cohorts: set[bool]) -> object:
        if sum(name in measures for measures in uses.values()) == 1 or len(cohorts) > 1:
            return label(name)
        if True in cohorts:
            return msg("{measure} in the sample", measure=label(name))
        return msg("{measure} at another prevalence", measure=label(name))

    clustering = analysis.tests[0].first.clustering
    clustered = clustering is not None and not clustering.as_units
    methods, test_names = (_CLUSTERED_METHODS, _CLUSTERED_TESTS) if clustered else (_METHODS, _TESTS)
    for method, measures in uses.items():
        described = methods.get(method.removesuffix(WIDENED), method)
        if method.endswith(WIDENED):
            described = msg("{method}, widened to allow for the choice of cut-off", method=described)
        yield msg(
            "{level:percent} confidence intervals for {measures:and} used {method}.",
            level=analysis.question.confidence.level,
            measures=[named(*each) for each in measures.items()],
            method=described,
        )
    chosen = any(finding.corrected_point for finding in analysis.findings)
    for reading in analysis.question.readings[:1]:
        yield msg("The {measure} was read off the ROC curve, whatever the cut-off.", measure=reading.label)
    if any(finding.corrected_areas(_DESCRIBED) for finding in analysis.findings):
        yield msg(
            "Where there were too few negatives for the prevalence, average precision was also corrected by "
            "extrapolating the top of the ROC curve on normal-deviate axes."
        )
    contrasts = [contrast for section in analysis.sections for contrast in analysis.contrasts(section)]
    tests = dict.fromkeys(contrast.difference.method for contrast in contrasts)
    if tests:
        yield msg("Scores were compared on the same rows, by {tests:and}.", tests=[test_names.get(t, t) for t in tests])
        yield _ALTERNATIVES[analysis.question.alternative]
    if any(contrast.pvalue_adjusted is not None for contrast in contrasts):
        yield msg("Holm's method adjusted them for the number of pairs.")
    if uses or tests:
        yield from (text for test in analysis.tests for text in test.assumptions)
    if chosen or _RANDOM & {*uses, *tests}:
        yield msg("The random seed was {seed}.", seed=analysis.question.confidence.seed)


def _calibration(analysis: Analysis) -> Iterator[Message]:
    if not any(finding.calibration for finding in analysis.findings):
        return
    if (source := analysis.question.training_prevalence) is None:
        yield msg("Calibration and net benefit were judged on the probabilities as given.")
    else:
        yield msg(
            "Calibration and net benefit were judged after shifting the probabilities from a prevalence of "
            "{source:percent}.",
            source=source,
        )


def methods_paragraph(analysis: Analysis) -> str:
    """The rows used and left out, the cut-off's rule, the interval methods, the assumptions and the version."""
    parts = [part for each in (_rows, _cut_offs, _prevalences, _intervals, _calibration) for part in each(analysis)]
    parts.append(msg("Calculations used baserate {version}.", version=__version__))
    return sentences(list({str(part): part for part in parts}.values()))
