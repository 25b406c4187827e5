"""`baserate app`"""

import click
from click.core import ParameterSource

from baserate._outputs.terminal import options, values
from baserate._wording import checks
from baserate._wording.messages import current_language


@options.command("app")
@click.option("--port", type=values.COUNT, help="The port to listen on. By default, any that is free.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@options.language
def app(port: int | None, no_browser: bool) -> None:
    """Open a page that takes your file and asks what it needs to know.

    The page is served to this computer alone, and keeps no copy of the file. Ctrl-C stops it.

    \b
    Example:
      baserate app
    """
    from baserate._app.server import serve

    named = click.get_current_context().get_parameter_source("language") == ParameterSource.COMMANDLINE
    # A terminal's locale is often English where its user's browser is not.
    language = current_language() if named or current_language() != "en" else None
    serve(checks.whole("port", port or 0, most=65535), language, open_browser=not no_browser)
