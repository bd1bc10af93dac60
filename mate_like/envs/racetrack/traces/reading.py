"""Reads traces, ours and DeepRacer's."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.config import read_text
from mate_like.core.errors import ConfigError
from mate_like.envs.racetrack.traces.folder import HEADER

_NUMBERS = "episode", "steps", "X", "Y", "throttle", "reward", "track_len", "tstamp"
_ROW = np.dtype([*((name, "f8") for name in _NUMBERS), ("is_driving", "?"), ("has_crashed", "?")])
_MAX_BYTES = 256 * 2**20
_LOG_MARK = "SIM_TRACE_LOG:"
_ACTION = re.compile(r"\[[^][\n]{0,200}\]")  # DeepRacer leaves a comma in it unquoted


def trace_files(source: Path) -> list[Path]:
    """A file, or those in a folder: of its evaluations or, without any, of its training."""
    if not source.is_dir():
        return [source]
    files = sorted(source.rglob("*-iteration.csv"))
    evaluations = [path for path in files if path.parent.name == "evaluation-simtrace"]
    return evaluations or files


def read_trace(path: Path) -> Array:
    """A record for each step in a CSV file, or in a log with `SIM_TRACE_LOG:` lines."""
    text = _ACTION.sub("", read_text(path, _MAX_BYTES))
    if _LOG_MARK in text:
        lines = [line.partition(_LOG_MARK)[2] for line in text.splitlines()]
        reader, names = csv.reader(lines), HEADER.split(",")
    else:
        reader = csv.reader(io.StringIO(text.lstrip(), newline=""))
        names = []
    try:
        names = names or [name.strip() for name in next(reader, [])]
        return np.fromiter(_rows(reader, _columns(path, names), len(names)), _ROW)
    except ConfigError:
        raise
    except (ValueError, csv.Error) as error:
        raise ConfigError(f"{path}, line {reader.line_num}: {str(error)[:200]}.") from None


def _columns(path: Path, names: list[str]) -> list[int]:
    wanted = [name.lower() for name in (*_NUMBERS, "episode_status")]
    names = [name.lower().replace(" ", "_") for name in names]
    for name in wanted:
        if names.count(name) != 1:
            raise ConfigError(
                f"{path}: a trace's first line names its columns, between commas, and this one "
                f"has {names.count(name)} named '{name}'."
            )
    return [names.index(name) for name in wanted]


def _rows(reader: Iterator[list[str]], columns: list[int], width: int) -> Iterator[object]:
    for row in reader:
        if not "".join(row).strip():
            continue
        if not max(columns) < len(row) <= width:
            raise ValueError(f"it has {len(row)} values, and there are {width} columns")
        numbers = [float(row[column]) for column in columns[:-1]]
        if not abs(sum(numbers)) < 1e12:
            raise ValueError("a number is not finite")
        status = row[columns[-1]].strip().lower()
        yield *numbers, status not in ("pause", "prepare", "park"), status == "crashed"
