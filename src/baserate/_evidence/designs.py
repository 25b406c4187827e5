"""Which design a sample has."""

from baserate._data.roles import Roles
from baserate._evidence.clustered import Clustered
from baserate._evidence.design import Design
from baserate._evidence.independent import Independent
from baserate._evidence.reweighted import Reweighted
from baserate._evidence.weighted import Weighted


def design_of(roles: Roles, reweighted: bool) -> Design:
    """`reweighted` is whether the verified rows stand for the rest."""
    design = Independent() if roles.sample_weight is None else Weighted()
    if reweighted:
        design = Reweighted(totals_known=roles.sample_weight is None and roles.cluster is None)
    return design if roles.cluster is None else Clustered(design, roles.per_cluster)
