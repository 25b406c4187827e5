"""The prevalences that the slider stops at. Whatever needs the rows or resampling is computed at each of them."""

from dataclasses import dataclass

from baserate._report import packing
from baserate._report.packing import Json
from baserate._results.analysis import Analysis
from baserate._results.prevalence import Setting
from baserate._text import numbers

SAMPLE = "sample"
_GRID = (
    *(float(f"{digits}e{power}") for power in (-4, -3, -2) for digits in (1, 1.5, 2, 3, 5, 7)),
    *(0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9, 0.99),
)
_USUAL_START = "0.01"


@dataclass(frozen=True)
class Stops:
    """Settings under the keys that name them in the page's address. The sample's own differs by test, so is apart."""

    asked: dict[str, Setting]
    grid: dict[str, Setting]

    @classmethod
    def of(cls, analysis: Analysis) -> "Stops":
        asked: dict[str, Setting] = {}
        for setting in dict.fromkeys(finding.setting for finding in analysis.findings):
            if setting.measured:
                asked[f"measured{1 + sum(bool(each.measured) for each in asked.values())}"] = setting
            elif setting.share is not None and not setting.cohort:
                asked.setdefault(numbers.exact(setting.value), setting)
        return cls(asked, {key: Setting.of(p) for p in _GRID if (key := numbers.exact(p)) not in asked})

    @property
    def measured(self) -> dict[str, Setting]:
        return {key: setting for key, setting in self.asked.items() if setting.measured}

    def key(self, setting: Setting) -> str | None:
        if setting.share is None:
            return None
        if setting.measured:
            return next(key for key, each in self.asked.items() if each == setting)
        return SAMPLE if setting.cohort else numbers.exact(setting.value)

    def start(self, has_sample: bool) -> str:
        """Where the page opens. A prevalence of none or all shows little, so it comes last."""
        inner = [key for key, setting in self.asked.items() if 0 < setting.value < 1]
        return next(iter(inner or self.asked), SAMPLE if has_sample else _USUAL_START)

    def packed(self) -> list[Json]:
        return [
            {
                "key": key,
                "share": packing.fraction(setting.exact),
                "source": setting.source,
                "asked": key in self.asked,
                "notes": [note.message for note in setting.notes],
            }
            for key, setting in {**self.asked, **self.grid}.items()
        ]
