"""The methods paragraph, for a paper."""

from collections.abc import Iterator

from baserate._results.analysis import Analysis, Finding
from baserate._results.cutoffs import rule_text
from baserate._results.estimate import Estimate
from baserate._results.observed import Observed
from baserate._results.prevalence import Prevalence
from baserate._stats.table_intervals import WIDENED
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
    "bootstrap": msg("the stratified percentile bootstrap"),
}
_TESTS = {
    "delong": msg("DeLong's test for ROC areas"),
    "delong" + WIDENED: msg("DeLong's test for ROC areas, with its variance widened for the sampling weights"),
    "dirichlet": msg("a paired Bayesian bootstrap for average precision"),
    "mcnemar": msg("McNemar's exact test for sensitivity and specificity"),
}
_ALTERNATIVES = {
    "two-sided": msg("P values are two-sided."),
    "greater": msg("P values are one-sided, for the first score being higher."),
    "less": msg("P values are one-sided, for the first score being lower."),
}
_RANDOM = {"joint", "dirichlet", "bootstrap"}
_HEADLINE = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "lr_pos", "lr_neg", "roc_auc", "average_precision")
_ROW_NOTES = {"rows_left_out", "rows_without_group", "censored_values", "paired_rows"}


def _about(score: str | None, group: str | None, text: Message) -> Message:
    names = [name for name in (score, group) if name is not None]
    return msg("[{names:join}] {text}", names=names, text=text) if names else text


def _data(finding: Finding) -> Iterator[Message]:
    source, matrix = finding.curve._source if finding.curve else None, finding.matrix
    if isinstance(source, Observed):
        yield msg(
            "The analysis used {n:# subject|# subjects}: {positives:count} with the condition and {negatives:count} "
            "without.",
            n=source.tally.n_positive + source.tally.n_negative,
            positives=source.tally.n_positive,
            negatives=source.tally.n_negative,
        )
    elif source:
        yield msg(
            "No data were analysed: an equal-variance binormal curve with a ROC area of {area:number} was assumed.",
            area=source.roc_auc,
        )
    elif matrix and matrix._study:
        yield msg(
            "The study's table had {tp:count} true positives, {fp:count} false positives, {fn:count} false negatives "
            "and {tn:count} true negatives.",
            **matrix._study.cells._asdict(),
        )
    elif matrix:
        yield msg(
            "A sensitivity of {se:percent} and a specificity of {sp:percent} were taken as exact.",
            se=matrix._value("sensitivity"),
            sp=matrix._value("specificity"),
        )


def _is_weighted(finding: Finding) -> bool:
    if finding.curve and isinstance(finding.curve._source, Observed):
        return finding.curve._source.tally.squares is not None
    return bool(finding.matrix and finding.matrix._study and finding.matrix._study.squares)


def _rows(analysis: Analysis) -> Iterator[Message]:
    groups: dict[str | None, dict[str | None, Message]] = {}
    for finding in analysis.findings:
        for text in _data(finding):
            groups.setdefault(finding.group, {})[finding.score] = text
    for group, scores in groups.items():
        alike = len(set(map(str, scores.values()))) == 1
        yield from (_about(None if alike else score, group, text) for score, text in scores.items())
    yield from (
        _about(note.score, note.group, Message("{note}", {"note": note}))
        for note in analysis.notes
        if note.code in _ROW_NOTES
    )
    if any(map(_is_weighted, analysis.findings)):
        yield msg("Estimates use the sampling weights, and intervals use effective sample sizes.")


def _cut_offs(analysis: Analysis) -> Iterator[Message]:
    for finding in analysis.findings:
        matrix = finding.matrix
        if matrix is None:
            if any(note.code == "goal_unreachable" for note in finding.notes):
                text = msg("No cut-off met the goal at a prevalence of {p:percent}.", p=finding.setting.value)
                yield _about(finding.score, finding.group, text)
        elif matrix.threshold is not None:
            cut_off = finding.cut_off_text if finding.curve else numbers.exact(matrix.threshold)
            text = msg(
                "The cut-off for a positive result was {cut_off} ({rule}).", cut_off=cut_off, rule=rule_text(matrix)
            )
            yield _about(None, finding.group, text)
    if any(finding.corrected for finding in analysis.findings):
        yield msg("Estimates at a cut-off chosen from the data were corrected for optimism by Harrell's bootstrap.")


def _prevalences(analysis: Analysis) -> Iterator[Message]:
    shown: dict[str, None] = {}
    for setting in (finding.setting for finding in analysis.findings):
        if isinstance(setting.measured, Prevalence):
            counts = vars(setting.measured)
            shown[str(msg("{p:percent} (measured: {cases:count} of {total:count})", p=setting.value, **counts))] = None
        elif setting.measured:
            shown[str(msg("{p:percent} (estimated)", p=setting.value))] = None
        elif setting.share is not None and not setting.cohort:
            shown[numbers.percent(setting.value)] = None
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
        for name, found in {**finding.measures, **finding.areas}.items():
            if isinstance(found, Estimate) and name in _HEADLINE:
                uses.setdefault(found.method, {}).setdefault(name, set()).add(finding.setting.cohort)

    def named(name: str, cohorts: set[bool]) -> object:
        if sum(name in measures for measures in uses.values()) == 1 or len(cohorts) > 1:
            return label(name)
        if True in cohorts:
            return msg("{measure} in the sample", measure=label(name))
        return msg("{measure} at another prevalence", measure=label(name))

    for method, measures in uses.items():
        described = _METHODS[method.removesuffix(WIDENED)]
        if method.endswith(WIDENED):
            described = msg("{method}, widened to allow for the choice of cut-off", method=described)
        yield msg(
            "{level:percent} confidence intervals for {measures:and} used {method}.",
            level=analysis.options.confidence.level,
            measures=[named(*each) for each in measures.items()],
            method=described,
        )
    chosen = any(finding.corrected for finding in analysis.findings)
    for reading in analysis.options.readings[:1]:
        yield msg("The {measure} was read off the ROC curve, whatever the cut-off.", measure=reading.label)
    if any(finding.corrected_areas for finding in analysis.findings):
        yield msg(
            "Where there were too few negatives for the prevalence, average precision was also corrected by "
            "extrapolating the top of the ROC curve on normal-deviate axes."
        )
    tests = dict.fromkeys(c.difference.method for contrasts in analysis.contrasts.values() for c in contrasts)
    if tests:
        yield msg("Scores were compared on the same subjects, by {tests:and}.", tests=[_TESTS[t] for t in tests])
        yield _ALTERNATIVES[analysis.options.alternative]
    if any(c.pvalue_adjusted is not None for contrasts in analysis.contrasts.values() for c in contrasts):
        yield msg("Holm's method adjusted them for the number of pairs.")
    if uses or tests:
        yield msg("Intervals assume independent rows.")
    if chosen or _RANDOM & {*uses, *tests}:
        yield msg("The random seed was {seed}.", seed=analysis.options.confidence.seed)


def _calibration(analysis: Analysis) -> Iterator[Message]:
    if not any(finding.calibration for finding in analysis.findings):
        return
    if (source := analysis.options.training_prevalence) is None:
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
