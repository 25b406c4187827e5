"""Entry points for planning a study."""

from baserate._api.plans.half_width import plan_half_width
from baserate._api.plans.predictive import plan_predictive_value
from baserate._api.plans.rates import plan_paired, plan_rate
from baserate._api.plans.roc_auc import plan_roc_auc

__all__ = ["plan_half_width", "plan_paired", "plan_predictive_value", "plan_rate", "plan_roc_auc"]
