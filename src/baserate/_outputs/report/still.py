"""A report with no controls and no script, for a result that tells what happened and cannot be moved elsewhere."""

import base64
import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from baserate._outputs.figures.charts import Chart
from baserate._outputs.figures.groups import Page
from baserate._wording.blocks import Block, as_html
from baserate._wording.safe import printable


@dataclass(frozen=True)
class StillPage:
    """A page's parts, from the top. The `verdict` is marked by whether it `passed`."""

    title: object
    lead: Sequence[object]
    verdict: Sequence[object]
    passed: bool
    charts: Sequence[Chart]
    rest: Sequence[Block]

    def for_template(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "lead": [printable(str(each)) for each in self.lead],
            "verdict": [printable(str(each)) for each in self.verdict],
            "passed": self.passed,
            "charts": [(chart.title, _svg(chart)) for chart in self.charts],
            "rest": as_html(self.rest),
        }


def _svg(chart: Chart) -> str:
    """Draw a chart as SVG, in Base64. Its letters are paths, so it needs no font."""
    from baserate._outputs.figures import canvas

    image = io.BytesIO()
    canvas.render(canvas.figure(Page([chart], "")), "svg", image)
    return base64.b64encode(image.getbuffer()).decode()


class SuppliesStillPage(ABC):
    """A result whose report is a `StillPage`, in its own `language` unless another is asked for."""

    language: str

    @abstractmethod
    def still_page(self) -> StillPage: ...
