"""The page, put together from its template, stylesheet, scripts and data."""

from importlib import resources

from baserate._analysis import Analysis
from baserate._report import packing, payload, wording
from baserate._report.curves import DETAIL
from baserate._tables.methods import Methods
from baserate._text.messages import current_language
from baserate._version import __version__

# In the order in which they need each other.
_SCRIPTS = (
    "exact",
    "data",
    "numbers",
    "binormal",
    "measures",
    "view",
    "dom",
    "summary",
    "tables",
    "figures",
    "charts",
    "downloads",
    "controls",
    "main",
)
# 6 MB, less the template and a margin.
_MOST_BYTES = 5_900_000


def _asset(name: str) -> str:
    return (resources.files("baserate._report") / "assets" / name).read_text(encoding="utf-8")


def render(analysis: Analysis) -> str:
    import jinja2
    from plotly.offline import get_plotlyjs

    code = {
        "plotly": get_plotlyjs(),
        "script": "\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        "style": _asset("layout.css") + _asset("parts.css"),
    }
    data = payload.build(analysis, _MOST_BYTES - sum(len(text.encode()) for text in code.values()))
    methods = Methods(analysis, DETAIL)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(_asset("page.html")).render(
        language=current_language(),
        t=wording.for_template(analysis),
        label=data["labels"],
        methods=methods.paragraphs(movable=True),
        references=methods.references.listed,
        version=__version__,
        data=packing.dumps(data),
        **code,
    )
