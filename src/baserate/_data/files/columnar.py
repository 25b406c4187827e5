"""Parquet files, folders of them, and Arrow files."""

import importlib.util
import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from baserate._data.arrays import as_enum
from baserate._data.columns import Columns
from baserate._data.files.frames import frame_columns
from baserate._data.files.source import Listed, Source, damaged, encrypted, guarded, local, named, signature
from baserate._data.request import Request
from baserate._data.spelling import fold
from baserate._text.messages import Message, bad_input, msg
from baserate._text.output import PathLike

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_files(path: PathLike) -> list[Path] | None:
    """The file itself if it is Parquet, the Parquet files under it if it is a folder that has some, or else None."""
    if isinstance(path, Listed):
        return list(path.files)
    if os.fspath(path) in ("-", ""):
        return None
    root = local(path)
    with guarded(named(path)):
        if not root.is_dir():
            return [root] if root.is_file() and _is_parquet(root) else None
        for above in {*root.parents, *root.resolve().parents}:
            _refuse_versions(above)
        return _parts(root, {root.resolve()}) or None


def _refuse_versions(folder: Path) -> None:
    iceberg = any(folder.glob("metadata/[v0-9]*.metadata.json"))
    if iceberg or (folder / "_delta_log").is_dir() or (folder / ".hoodie").is_dir():
        raise bad_input(
            "{file} is a versioned table (Delta, Iceberg or Hudi), whose files also hold deleted rows. "
            "Export it as plain Parquet.",
            file=named(folder),
        )


def _parts(folder: Path, seen: set[Path]) -> list[Path]:
    _refuse_versions(folder)
    found = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.suffix == ".crc" or (entry.name[0] == "_" and "=" not in entry.name):
            continue
        # A link such as "latest" must not count the same rows again.
        if entry.resolve() in seen:
            continue
        seen.add(entry.resolve())
        if entry.is_dir():
            found += _parts(entry, seen)
        # A part that only has the name is damaged. Keeping it gets it refused, rather than its rows lost.
        elif entry.suffix.lower() == ".parquet" or (entry.is_file() and _is_parquet(entry)):
            found.append(entry)
    return found


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return signature(stream.read(8)) == "parquet"


def scan_parquet(path: PathLike, needed: Sequence[str] | None) -> pl.LazyFrame:
    """The rows of `parquet_files(path)` in order. Folders such as `label=1` below `path` become columns.

    A table gains columns over time. Those in which the files differ are left out, unless they are `needed`, as all are
    with None.
    """
    files, root = parquet_files(path) or [], local(path)
    schemas = [_schema(file, named(path if file == root else file)) for file in files]
    partitions = [_partition(file.relative_to(root), schema) for file, schema in zip(files, schemas, strict=True)]
    uneven: set[str] = set()
    for file, schema, partition in zip(files, schemas, partitions, strict=True):
        differing = {name for name, _ in schema.items() ^ schemas[0].items()} | (
            partition.keys() ^ partitions[0].keys()
        )
        if wanted := [name for name in differing if needed is None or fold(name) in map(fold, needed)]:
            raise bad_input(
                "'{first}' and '{other}' differ in the columns {names:list}. "
                "Give one file, or a folder whose files have the same columns and types.",
                first=files[0],
                other=file,
                names=sorted(wanted),
            )
        uneven |= differing
    types = {key: _partition_type([each[key] for each in partitions]) for key in partitions[0] if key not in uneven}
    scans = []
    for (schema, partition), group in itertools.groupby(
        zip(files, schemas, partitions, strict=True), key=lambda each: each[1:]
    ):
        scan = _scan([file for file, _, _ in group])
        if uneven:
            scan = scan.select(pl.nth([place for place, name in enumerate(schema) if name not in uneven]))
        constants = (pl.lit(partition[key], pl.String).cast(dtype).alias(key) for key, dtype in types.items())
        scans.append(scan.with_columns(constants))
    return pl.concat(scans, how="diagonal") if len(scans) > 1 else scans[0]


def _scan(files: list[Path]) -> pl.LazyFrame:
    # polars' own partitions would read 01 as 1, and let a folder above the one given overwrite a column.
    return pl.scan_parquet(files, glob=False, hive_partitioning=False)


def _schema(file: Path, name: Message) -> dict[str, pl.DataType]:
    with guarded(name):
        if Source(name, file).head().startswith(b"PARE"):
            raise encrypted(name)
        return dict(_scan([file]).collect_schema())


def _partition(relative: Path, schema: dict[str, pl.DataType]) -> dict[str, str | None]:
    pairs = [part.partition("=") for part in relative.parts[:-1] if "=" in part]
    return {
        unquote(key): None if value == _NULL_PARTITION else unquote(value)
        for key, _, value in pairs
        if unquote(key) not in schema
    }


def _partition_type(values: list[str | None]) -> type[pl.DataType]:
    whole = all(value is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values)
    return pl.Int64 if whole else pl.String


def scan_columnar(source: Source, needed: Sequence[str] | None) -> pl.LazyFrame:
    if source.kind == "parquet" and isinstance(source.content, Path):
        return scan_parquet(source.listed or source.content, needed)
    if source.head().startswith(b"PARE"):
        raise encrypted(source.name)
    content = source.content.read_bytes() if isinstance(source.content, Path) else source.content
    if source.kind != "arrows":
        return pl.scan_parquet(content) if source.kind == "parquet" else pl.scan_ipc(content)
    # Cut between two batches, a stream would read as a shorter table.
    if not content.endswith(_END_OF_STREAM):
        raise damaged(source.name, "Arrow IPC")
    return pl.read_ipc_stream(content).lazy()


def is_interval(dtype: pl.DataType) -> bool:
    """polars shows one as a struct, and can neither read it from Parquet nor write it back."""
    return re.search(r"Struct\(\{'months': \w+, 'days': \w+, '\w+seconds'", str(dtype)) is not None


def at_row(row: int) -> Message:
    return msg("row {n}", n=row + 1)


def with_orders(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """polars drops the order that a dictionary column declares. Whoever wrote one has pyarrow, which keeps it."""
    names = [name for name, dtype in frame.schema.items() if dtype == pl.Categorical]
    if not names or source.kind == "arrows" or source.is_folder or not importlib.util.find_spec("pyarrow"):
        return frame
    with source.open() as stream:
        reader = importlib.import_module("pyarrow.parquet" if source.kind == "parquet" else "pyarrow.feather")
        table = reader.read_table(stream, columns=names)
    return frame.with_columns(enum for name in names if (enum := as_enum(name, table[name])) is not None)


def read_scan(scan: pl.LazyFrame, request: Request, source: Source) -> Columns:
    positions = request.positions(header := scan.collect_schema().names())
    frame = scan.select(pl.nth(sorted(set(positions.values())))).collect()
    return replace(frame_columns(with_orders(frame, source), request, at_row), header=header)
