"""Every output is written from one analysis, and takes its uncertainty from the design alone."""

import pickle
import tracemalloc
from unittest import mock

import numpy as np

import baserate as br
from baserate._core.designs.independent import Independent
from baserate._formulas import counting, optimism, paired, resampling
from baserate._formulas.caches import DrawCache
from baserate._formulas.proportions import Limits
from baserate._wording.messages import Message


def two_scores_in_two_groups(**options):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2 == 0
    scores = {"a": rng.normal(1.5 * y), "b": rng.normal(y)}
    return br.evaluate(y, scores, by=np.arange(200) // 100, prevalences=[0.01, 0.2], **options)


def write_everything(evaluation, folder):
    br.plot.overview(evaluation, folder / "figure.svg")
    br.report(evaluation, folder / "report.html")
    return repr(evaluation), evaluation._repr_html_(), evaluation.to_dicts(), evaluation.notes


def spy(module, name):
    return mock.patch.object(module, name, autospec=True, side_effect=getattr(module, name))


def test_every_output_of_one_evaluation_counts_and_resamples_once(tmp_path):
    with (
        spy(counting, "count") as counted,
        spy(optimism, "optimism") as corrected,
        spy(paired, "_delong_variances") as tested,
        spy(DrawCache, "generator") as seeded,
    ):
        found = two_scores_in_two_groups()
        found.to_dicts()
        seeded.reset_mock()
        write_everything(found, tmp_path)
    assert (counted.call_count, corrected.call_count, tested.call_count) == (6, 6, 3)
    # The figure's bands and the report's other prevalences are read from the draws that the rows were.
    assert seeded.call_count == 0
    with spy(resampling, "in_batches") as passes:
        write_everything(found, tmp_path)
    assert passes.call_count == 0


class Vague(Independent):
    """A design whose limits no real one would give."""

    assumption = Message("The rows were gathered vaguely.", {})

    def table_methods(self, name, cohort):
        return ("vague",)

    def table_limits(self, study, name, prevalence, level, method):
        value = (
            super().table_limits(study, name, prevalence, level, super().table_methods(name, not prevalence)[0]).value
        )
        return Limits(value, np.full_like(value, 0.012), np.full_like(value, 0.987))

    def roc_limits(self, tally, area, level, method):
        return Limits(area, 0.023, 0.976)


def test_a_new_design_shows_in_every_output(run, tmp_path):
    with mock.patch("baserate._core.from_rows.design_of", return_value=Vague()):
        found = two_scores_in_two_groups(threshold=0.5)
    for measure, limits in {"sensitivity": (0.012, 0.987), "ppv": (0.012, 0.987), "roc_auc": (0.023, 0.976)}.items():
        rows = [row for row in found.to_dicts() if row["measure"] == measure and not row["versus"]]
        assert {(row["low"], row["high"]) for row in rows} == {limits}
    assert "(1.2–98.7)" in repr(found)
    (band, *_) = br.plot.predictive_values(found).collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {0.012, 0.987}
    br.report(found, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "gathered vaguely" in page
    assert '"method":"vague"' in page
    assert '"method":"mover"' not in page


def test_what_was_worked_out_is_not_pickled_and_does_not_pile_up():
    first = two_scores_in_two_groups()
    before = len(pickle.dumps(first))
    tracemalloc.start()
    first.to_dicts()
    alone = tracemalloc.get_traced_memory()[0]
    others = [two_scores_in_two_groups(seed=seed) for seed in (1, 2)]
    for each in others:
        each.to_dicts()
    together = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert together < 1.5 * alone
    assert len(pickle.dumps(first)) < 2 * before
