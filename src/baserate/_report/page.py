"""The page, put together from its parts."""

from baserate._results.analysis import Analysis


def render(analysis: Analysis) -> str:
    raise NotImplementedError
