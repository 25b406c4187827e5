"""The phrases that charts share."""

import math
from collections.abc import Iterable

from baserate._analysis import Confidence, Detail, Estimate, Estimates, Finding, Question
from baserate._tables import phrases
from baserate._text.labels import label, with_interval
from baserate._text.messages import msg
from baserate._text.safe import printable

RATES = ("sensitivity", "specificity")
_PLAIN = {"sensitivity": msg("sensitivity"), "specificity": msg("specificity"), "ppv": msg("PPV")}
_LONGEST_NAME = 80
CORRECTED = msg("Estimates are corrected for the choice of cut-off")


def shortened(name: str, most: int = _LONGEST_NAME) -> str:
    """Long names tend to differ at their ends, so the middle goes."""
    name, half = printable(name), most // 2
    return name if len(name) <= most else f"{name[:half]}…{name[1 - half :]}"


def named(name: str | None, text: object) -> str:
    return str(text if name is None else msg("{name}: {text}", name=shortened(name), text=text))


def capital(text: object) -> str:
    return str(text)[:1].upper() + str(text)[1:]


def called(question: Question, measure: str) -> str:
    """A measure's name in the clinic, without its synonym."""
    key = question.key(measure)
    return str(_PLAIN.get(key) or label(key))


def limits(found: Estimate | float) -> tuple[float, float]:
    return (found.low, found.high) if isinstance(found, Estimate) else (math.nan, math.nan)


def written(measure: str, found: Estimate | float) -> str:
    if isinstance(found, Estimate):
        return with_interval(measure, found.value, found.low, found.high)
    return with_interval(measure, found)


def rates_of(finding: Finding) -> Estimates:
    return finding.best(Detail(RATES, ()))


def listed(question: Question, found: Estimates) -> str:
    return str(msg(", ")).join(f"{called(question, name)} {written(name, each)}" for name, each in found.items())


def rates(finding: Finding) -> str:
    return listed(finding.question, rates_of(finding))


def predictive_values(finding: Finding) -> str:
    found = listed(finding.question, finding.best(Detail(("ppv", "npv"), ())))
    return named(str(msg("At a prevalence of {p:percent}", p=finding.prevalence.value)), found)


def cut_off(finding: Finding) -> str:
    """Such as "≥ 0.22". A yes/no test has none."""
    text = "" if finding.yes_no else printable(finding.cut_off)
    sign = {">=": "≥", "<=": "≤"}.get(text[:2])
    return sign + text[2:] if sign else text


def name_at_cut_off(finding: Finding) -> str:
    return f"{shortened(finding.score or str(label('score')))} {cut_off(finding)}".rstrip()


def headline(finding: Finding) -> str:
    """Such as "s100b ≥ 0.22: sensitivity 63.4% (46.9–77.9), specificity 80.6% (69.5–88.9)"."""
    text = msg("{rates}, corrected", rates=rates(finding)) if finding.corrected_point else rates(finding)
    if finding.evidence is None:
        return capital(text)
    return str(msg("{name}: {text}", name=name_at_cut_off(finding), text=text))


def how_chosen(findings: Iterable[Finding]) -> list[str]:
    found = phrases.ways(findings)
    return [str(msg("Cut-off: {ways:semicolons}", ways=found))] if found else []


def intervals(confidence: Confidence | None, *, numbers: bool = False, bars: bool = False, bands: bool = False) -> str:
    """What the intervals on show are. It is empty where there are none."""
    if confidence is None:
        return ""
    level, found = confidence.level, []
    if bars:
        found.append(msg("Bars and parentheses: {level:percent} CI", level=level))
    elif numbers:
        found.append(msg("Parentheses: {level:percent} CI", level=level))
    if bands:
        found.append(msg("Bands: pointwise {level:percent} CI", level=level))
    return str(msg(". ")).join(map(str, found))


def captions(findings: Iterable[Finding]) -> list[str]:
    sources = (each.evidence or (each.point.table if each.point else None) for each in findings)
    return list(dict.fromkeys(str(text) for source in sources if source for text in source.captions))
