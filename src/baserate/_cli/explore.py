"""`baserate explore`"""

import tempfile
import webbrowser
from pathlib import Path
from typing import Any

import click

import baserate as br
from baserate._cli import files, options
from baserate._cli.streams import tell
from baserate._text.messages import msg

_EXAMPLE = {"sensitivity": 0.9, "specificity": 0.8}


@options.command
@options.rates()
@options.prevalences
@click.option("--report", metavar="FILE", help="Keep the page here, rather than in a temporary folder.")
@options.language
def explore(**given: Any) -> None:
    """Open a page on which to drag the prevalence and the rates.

    It starts from a sensitivity of 90% and a specificity of 80%.

    \b
    Example:
      baserate explore
    """
    test = br.from_rates(**_EXAMPLE | options.present(given, *_EXAMPLE))
    found = options.analysed(test, given, intervals=False)
    # The browser opens the page after this program has ended, so the folder has to stay.
    page = Path(given["report"] or Path(tempfile.mkdtemp(prefix="baserate-")) / "explore.html")
    tell(files.write_outputs({"plot": None, "report": str(page)}, found)[0])
    if not webbrowser.open(page.resolve().as_uri()):
        tell(msg("No browser was found. Open that file in one."))
