"""Which design a sample has."""

from baserate._data.rows import Roles
from baserate._evidence.design import Design
from baserate._evidence.independent import Independent
from baserate._evidence.weighted import Weighted


def design_of(roles: Roles) -> Design:
    return Independent() if roles.sample_weight is None else Weighted()
