"""Parquet and LazyFrames give the answers and the errors of the same rows in memory."""

import itertools
import math
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from test_large_doors import assert_counts_by_definition, assert_same_curve, assert_same_results, awkward_case, binormal

import baserate as br
from baserate._formulas import ties
from baserate._reading import sources
from baserate._reading.large import passes, scan, streamed


@pytest.fixture(params=["one pass", "three passes"])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(scan, "FEWEST_ROWS", 1)
    monkeypatch.setattr(scan, "MOST_ROWS", 7)
    monkeypatch.setattr(passes, "FIRST_CAPACITY", 4)
    # Tables this small make scores collide.
    tables = [(bits - 12, multiplier) for bits, multiplier in ties.TABLES]
    monkeypatch.setattr(ties, "TABLES", tables if request.param == "one pass" else ())


@pytest.fixture
def three_passes(monkeypatch):
    monkeypatch.setattr(ties, "TABLES", ())


def written(frame, folder):
    frame.write_parquet(path := folder / "rows.parquet", row_group_size=11)
    return path


def is_streamed(curve):
    return "corners_only" in [note.code for note in curve.points().notes]


@pytest.mark.parametrize("seed", range(30))
def test_every_door_gives_one_answer(seed, small_blocks, tmp_path):
    frame, options = awkward_case(seed)
    random = np.random.default_rng(seed)
    (folder := tmp_path / "parts").mkdir()
    shuffled = frame.sample(fraction=1, shuffle=True, seed=seed)
    edges = [0, *sorted(random.integers(0, len(frame), 4).tolist()), len(frame)]
    for i, (start, stop) in enumerate(itertools.pairwise(edges)):
        shuffled[start:stop].write_parquet(folder / f"{i}.parquet")
    columns = {key: frame[value] for key, value in options.items() if key in ("frequency", "sample_weight")}
    loaded = br.from_scores(frame["y"], frame["s"], **options | columns)
    for data in (written(frame, tmp_path), folder, shuffled.lazy()):
        curve = br.from_scores("y", "s", data=data, stream=True, **options)
        assert_same_curve(curve, loaded, options["thresholds"])
        assert_counts_by_definition(curve, frame, options)


@pytest.mark.parametrize("decimals", [3, 12])
@pytest.mark.parametrize("share", [0.01, 0.6])
def test_blocks_of_the_usual_size(decimals, share, tmp_path):
    from sklearn.metrics import average_precision_score, roc_auc_score

    frame = binormal(600_000, share).with_columns(pl.col("s").round(decimals))
    frame.write_parquet(path := tmp_path / "rows.parquet")
    curve = br.from_scores("y", "s", data=path, stream=True, thresholds=[0.5])
    assert curve.roc_auc == pytest.approx(roc_auc_score(frame["y"], frame["s"]), abs=1e-12)
    assert curve.average_precision == pytest.approx(average_precision_score(frame["y"], frame["s"]), abs=1e-12)
    assert curve.at_threshold(0.5).counts.fp == len(frame.filter(pl.col("s") >= 0.5, y=0))


def test_results_figures_and_report(three_passes, tmp_path):
    frame = binormal(3000, 0.1)
    curve = br.from_scores("y", "s", data=written(frame, tmp_path), stream=True)
    assert_same_results(pickle.loads(pickle.dumps(curve)), br.from_scores(frame["y"], frame["s"]), tmp_path)


def test_what_needs_rows_is_refused():
    frame = pl.LazyFrame({"y": [1, 0, 0, 1], "s": [0.9, 0.7, 0.5, 0.1], "t": [1, 2, 3, 4]})
    curve = br.from_scores("y", "s", data=frame, stream=True)
    with pytest.raises(br.InputError, match=r"thresholds=\[0.6\]"):
        curve.at_threshold(0.6)
    with pytest.raises(br.InputError, match="stream=False"):
        curve.calibration()
    with pytest.raises(br.InputError, match=r"Combining tests.*stream=False"):
        br.compare("y", ["s", "t"], data=frame, threshold=0.6, stream=True).combined("and")


def test_only_data_beyond_20_million_rows_stream_by_default(tmp_path, monkeypatch):
    assert sources.STREAM_BEYOND_ROWS == 20_000_000
    monkeypatch.setattr(sources, "STREAM_BEYOND_ROWS", 20_000)

    def rows(count):
        return pl.DataFrame({"y": np.resize([True, False], count), "s": np.resize(np.int8([1, 2, 3]), count)})

    rows(20_001).write_parquet(path := tmp_path / "rows.parquet")
    assert all(is_streamed(br.from_scores("y", "s", data=data)) for data in (path, tmp_path, pl.scan_parquet(path)))
    assert not is_streamed(br.from_scores("y", "s", data=path, stream=False))
    assert not is_streamed(br.from_scores("y", "s", data=rows(20_000).lazy()))
    assert is_streamed(br.from_scores("y", "s", data=rows(50).lazy(), stream=True))


def test_stream_is_checked(tmp_path):
    frame = binormal(50, 0.5)
    frame.write_csv(tmp_path / "rows.csv")
    for data in (frame, tmp_path / "rows.csv", tmp_path / "absent.parquet"):
        with pytest.raises(br.InputError, match="stream=True needs a Parquet file"):
            br.from_scores("y", "s", data=data, stream=True)
    with pytest.raises(br.InputError, match="stream=True needs"):
        br.from_scores([0, 1], [0, 1], stream=True)
    with pytest.raises(br.InputError, match="True or False"):
        br.from_scores([0, 1], [0, 1], stream="no")


@pytest.mark.parametrize("option", [{"encoding": "utf-8"}, {"separator": ";"}, {"sheet": "a"}, {"decimal": "?"}])
def test_file_options_are_not_ignored(option, tmp_path):
    frame = binormal(50, 0.5)
    for data in (written(frame, tmp_path), frame.lazy()):
        with pytest.raises(br.InputError, match=next(iter(option))):
            br.from_scores("y", "s", data=data, stream=True, **option)


def with_values(column, values, others=None):
    columns = {"y": [0, 1] * 15, "s": [float(i) for i in range(30)], "w": [1.0] * 30, "f": [1.0] * 30}
    for name, changes in ((column, values), *(others or {}).items()):
        columns[name] = [changes.get(row, value) for row, value in enumerate(columns[name])]
    return pl.DataFrame(columns)


WEIGHTED = {"sample_weight": "w", "frequency": "f"}
FAULTS = {
    "missing scores": (with_values("s", {9: None, 16: math.nan, 17: None, 29: None}), {}),
    "missing labels come first": (with_values("y", {25: None}, {"s": {2: None}}), {}),
    "a zero weight hides a missing score": (with_values("s", {3: None, 20: None}, {"w": {3: 0.0}}), WEIGHTED),
    "missing scores come before weights": (with_values("s", {28: None}, {"w": {1: -1.0}}), WEIGHTED),
    "frequencies come before weights": (with_values("f", {28: 1.5}, {"w": {1: -1.0}}), WEIGHTED),
    "infinite weight": (with_values("w", {12: math.inf, 22: -1.0}), WEIGHTED),
    "missing weight": (with_values("w", {12: None}), WEIGHTED | {"nan_policy": "omit"}),
    "too many rows": (with_values("f", {0: 2.0**52, 10: 2.0**52, 20: 2.0**52}), WEIGHTED),
    "tiny weights": (with_values("w", dict.fromkeys(range(30), 2.0**-600)), WEIGHTED),
    "a late third label": (with_values("y", {26: 2}), {}),
    "a pair that differs by block": (pl.DataFrame({"y": [0, 1] * 7 + [-1, 1] * 7, "s": range(28)}), {}),
    "many labels": (pl.DataFrame({"y": range(30), "s": range(30)}), {}),
    "an unusual pair": (pl.DataFrame({"y": [2] * 10 + [1] * 20, "s": range(30)}), {}),
    "no such label": (with_values("y", {}), {"pos_label": "ill"}),
    "one class": (pl.DataFrame({"y": [0] * 30, "s": range(30)}), {}),
    "no usable rows": (with_values("s", dict.fromkeys(range(30), math.nan)), {"nan_policy": "omit"}),
    "no rows": (with_values("y", {}).clear(), {}),
    "no such column": (with_values("y", {}), {"sample_weight": "absent"}),
    "nested scores": (pl.DataFrame({"y": [0, 1], "s": [[1.0], [2.0]]}), {}),
    "nested labels": (pl.DataFrame({"y": [[0], [1]], "s": [1.0, 2.0]}), {}),
}


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("fault", FAULTS)
def test_errors_are_those_of_loaded_rows(fault, language, small_blocks, tmp_path):
    frame, options = FAULTS[fault]
    for data in (written(frame, tmp_path), frame.lazy()):
        texts = []
        for stream in (False, True):
            with pytest.raises(br.InputError) as caught:
                br.from_scores("y", "s", data=data, stream=stream, language=language, **options)
            texts.append(str(caught.value))
        assert texts[1] == texts[0]


def test_a_score_given_as_the_label_is_refused():
    with pytest.raises(br.InputError, match="more than 10,000 different values"):
        br.from_scores("s", "y", data=binormal(11_000, 0.5).lazy(), stream=True)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_text_scores_are_refused(dtype):
    frame = pl.LazyFrame({"y": [0, 1], "s": pl.Series(["1,234", "0.5"], dtype=dtype)})
    with pytest.raises(br.InputError, match=r"is text.*stream=False"):
        br.from_scores("y", "s", data=frame, stream=True)


def test_decimals_keep_one_type_across_blocks(small_blocks):
    scores = [Decimal(i) for i in range(14)] + [Decimal("0.1") * i for i in range(14)]
    frame = pl.DataFrame({"y": [0, 1] * 14, "s": pl.Series(scores, dtype=pl.Decimal(10, 2))})
    options = {"lower_is_positive": True, "thresholds": [0.3, 5]}
    loaded = br.from_scores(frame["y"], [float(score) for score in scores], **options)
    assert_same_curve(br.from_scores("y", "s", data=frame.lazy(), stream=True, **options), loaded, [0.3, 5])


@pytest.mark.parametrize(
    ("dtype", "large"), [(pl.Int128, 2**70), (pl.Decimal(38, 0), 2**70), (pl.Decimal(38, 2), 2**60)]
)
def test_numbers_that_would_tie_are_refused(dtype, large):
    frame = pl.LazyFrame({"y": [0, 1], "s": pl.Series([str(large), str(large + 1)]).cast(dtype)})
    with pytest.raises(br.InputError, match="too large"):
        br.from_scores("y", "s", data=frame, stream=True)


def test_odd_names_and_partition_folders(small_blocks, tmp_path):
    for label, scores in ((0, [1.0, 3.0]), (1, [2.0, 4.0])):
        (folder := tmp_path / f"Is ill={label}").mkdir()
        pl.DataFrame({"^p.*$": scores, "pq": [0.0, 0.0], "*": [1, 2]}).write_parquet(folder / "part.parquet")
    curve = br.from_scores("is ill", "^p.*$", data=tmp_path, frequency="*", stream=True)
    assert (curve.n_positive, curve.roc_auc) == (3, pytest.approx(7 / 9))


def test_one_column_in_two_roles(small_blocks):
    frame = pl.LazyFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    assert br.from_scores("y", "y", data=frame, stream=True).roc_auc == 1
    assert br.from_scores("y", "s", data=frame, frequency="s", stream=True).roc_auc == pytest.approx(18 / 24)


def after(monkeypatch, module, name, action):
    original = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: (original(*arguments), action())[0])


CHANGES = {
    "a negative's score": lambda frame: with_values("s", {4: 4.5}),
    "a positive's score": lambda frame: with_values("s", {5: 5.5}),
    "a positive moved to another level": lambda frame: with_values("s", {5: 7.0}),
    "two labels swapped": lambda frame: with_values("y", {4: 1, 5: 0}),
    "a new label": lambda frame: with_values("y", {4: 2}),
    "a weight": lambda frame: with_values("w", {4: 2.0}),
    "a missing score": lambda frame: with_values("s", {4: None}),
    "a row lost": lambda frame: frame[1:],
    "all rows lost": lambda frame: frame.clear(),
}


def changing(versions):
    return versions[0].lazy().map_batches(lambda _: versions[-1], projection_pushdown=False)


@pytest.mark.parametrize("change", CHANGES)
def test_a_query_that_changes_is_refused(change, monkeypatch):
    versions = [with_values("y", {})]
    after(monkeypatch, streamed, "_gather", lambda: versions.append(CHANGES[change](versions[0])))
    with pytest.raises(br.InputError, match="changed while"):
        br.from_scores("y", "s", data=changing(versions), sample_weight="w", stream=True)


@pytest.mark.parametrize("change", ["a new label", "a row lost"])
def test_a_change_after_the_labels_is_refused(change, monkeypatch):
    versions = [with_values("y", {})]
    after(monkeypatch, passes, "read_labels", lambda: versions.append(CHANGES[change](versions[0])))
    with pytest.raises(br.InputError, match="changed while"):
        br.from_scores("y", "s", data=changing(versions), sample_weight="w", stream=True)


def test_a_new_order_is_no_change(monkeypatch):
    versions = [with_values("y", {})]
    after(monkeypatch, streamed, "_gather", lambda: versions.append(versions[0].reverse()))
    curve = br.from_scores("y", "s", data=changing(versions), sample_weight="w", stream=True)
    assert curve.roc_auc == pytest.approx(120 / 225)


@pytest.mark.parametrize("remove", [False, True])
def test_a_file_that_changes_is_refused(remove, three_passes, monkeypatch, tmp_path):
    path = written(binormal(100, 0.5), tmp_path)
    after(monkeypatch, streamed, "_gather", path.unlink if remove else lambda: written(binormal(90, 0.5), tmp_path))
    with pytest.raises(br.InputError, match="changed while"):
        br.from_scores("y", "s", data=path, stream=True)


def test_damage_inside_a_file_is_refused(tmp_path):
    path = written(binormal(100, 0.5), tmp_path)
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 600 + content[604:])
    with pytest.raises(br.InputError, match="corrupt"):
        br.from_scores("y", "s", data=path, stream=True)


@pytest.mark.parametrize("stream", [None, False, True])
def test_a_query_fails_only_for_the_columns_in_use(stream):
    frame = pl.LazyFrame({"y": [0, 1], "s": [1, 2], "t": ["a", "b"]}).with_columns(pl.col("t").cast(pl.Float64))
    assert br.from_scores("y", "s", data=frame, stream=stream).roc_auc == 1
    for broken in (frame, frame.select("absent")):
        with pytest.raises(br.InputError, match="LazyFrame cannot be read"):
            br.from_scores("y", "t", data=broken, stream=stream)


def test_arrays_load_no_engine():
    code = (
        "import sys, baserate; baserate.from_scores([0, 1], [0, 1]); assert not {'polars', 'pyspark'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
