"""The lines that cars have driven, drawn on their track."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mate_like.core.arrays import Array
from mate_like.core.checks import check_writable, one_of
from mate_like.core.errors import ConfigError
from mate_like.core.files import replacing
from mate_like.envs.canvas import Canvas
from mate_like.envs.racetrack import tracks
from mate_like.envs.racetrack.drawing import HEIGHT, WIDTH, backdrop
from mate_like.envs.racetrack.traces.folder import TRACKS
from mate_like.envs.racetrack.traces.reading import read_trace, trace_files
from mate_like.options import File

_LABELS = {"speed": "speed, m/s", "throttle": "commanded speed, m/s", "reward": "reward"}
_RAMP = np.array([(70, 110, 255), (60, 220, 240), (250, 240, 90), (255, 140, 40), (255, 50, 70)])
_WHITE, _RED = (255, 255, 255), (200, 0, 0)
_SAME_LENGTH = 0.011  # logs round a track's length to centimetres


def draw_traces(
    traces: File,
    path: File | None = None,
    color: str = "speed",
    track: Any = None,
    track_folder: File | None = None,
) -> Array:
    """Draw the driven lines, with a dot at each crash. Several tracks stand side by side.

    Args:
        traces: A CSV file or a log, ours or DeepRacer's, or a folder of traces. Of a folder it
            draws the evaluations or, if there are none, the training.
        path: A `.png` file to write.
        color: `"speed"`, `"reward"`, or `"throttle"` for the commanded speed.
        track: As for `make`. Traces of `RecordTraces` have theirs beside them.
        track_folder: A folder of `.npy` files, in which `track` is found by name.

    Returns:
        The `(height, width, 3)` picture.

    Raises:
        ConfigError: There is no trace, one is damaged, or its track is not known.
    """
    color = one_of("color", str(color).lower(), _LABELS)
    if path is not None and check_writable(Path(path)).suffix.lower() != ".png":
        raise ConfigError(f"{path}: a picture's name must end in .png.")
    files = trace_files(Path(traces).expanduser())
    known = _known_tracks(files, track, track_folder)
    moves = np.concatenate([np.empty((0, 7)), *(_moves(read_trace(f), color) for f in files)])
    if not len(moves):
        raise ConfigError(f"{traces} has no trace in which a car moves.")
    lengths = np.unique(moves[:, 5])
    ends = np.percentile(moves[:, 4], [1, 99])  # so that a bonus does not flatten the rest
    on_track: dict[int, list[Array]] = {}
    for length in lengths.tolist():
        own = moves[moves[:, 5] == length]
        on_track.setdefault(_track_of(own, known, traces), []).append(own)
    panels = [
        _panel(known[place], np.concatenate(parts), ends, _LABELS[color])
        for place, parts in sorted(on_track.items())
    ]
    picture = _side_by_side(panels)
    if path is not None:
        with replacing(Path(path)) as draft:
            picture.save(draft)
    return np.array(picture)


def _known_tracks(files: Sequence[Path], track: Any, folder: File | None) -> list[Array]:
    folders = [Path(folder).expanduser()] if folder else []
    if track is not None:
        given = track if tracks.is_list(track) else [track]
        return [tracks.load_track(each, "track", *folders) for each in given]
    if folders:
        raise ConfigError("track_folder needs track, the name of a track in it.")
    above = {parent for file in files for parent in file.absolute().parents[1:3]}
    copies = {path.name: path for parent in above for path in (parent / TRACKS).glob("*.npy")}
    return [tracks.load_track(copies[name]) for name in sorted(copies)]


def _moves(trace: Array, color: str) -> Array:
    """For each step that was driven: its ends, its value, its track's length, and a crash."""
    before, after = trace[:-1], trace[1:]
    is_next = (after["episode"] == before["episode"]) & (after["steps"] == before["steps"] + 1)
    driven = is_next & before["is_driving"] & after["is_driving"]
    driven &= after["tstamp"] > before["tstamp"]
    before, after = before[driven], after[driven]
    if color == "speed":
        metres = np.hypot(after["X"] - before["X"], after["Y"] - before["Y"])
        values = metres / (after["tstamp"] - before["tstamp"])
    else:
        values = before[color]
    columns = before["X"], before["Y"], after["X"], after["Y"], values, before["track_len"]
    return np.stack([*columns, after["has_crashed"]], axis=1)


def _track_of(moves: Array, known: Sequence[Array], traces: File) -> int:
    """The place of the track that these moves were made on."""
    length = moves[0, 5]
    misses = [abs(tracks.length_of(rows) - length) for rows in known]
    if min(misses, default=math.inf) > _SAME_LENGTH:
        raise ConfigError(
            f"{traces} was driven on a track of {length:.2f} m. Give that one as the track."
        )
    return int(np.argmin(misses))


def _colours(shares: Array) -> list[Any]:
    stops = np.linspace(0, 1, len(_RAMP))
    channels = [np.interp(shares, stops, channel) for channel in _RAMP.T]
    return list(map(tuple, np.stack(channels, axis=1).round().astype(int).tolist()))


def _panel(rows: Array, moves: Array, ends: Array, label: str) -> Image.Image:
    canvas, (low, high) = backdrop(rows), ends
    width = 2.5 if len(moves) < 5000 else 1.0
    shares = (moves[:, 4] - low) / max(high - low, 1e-12)
    for points, colour in zip(moves[:, :4].reshape(-1, 2, 2), _colours(shares), strict=True):
        canvas.line(points, colour, width)
    for x, y in moves[moves[:, 6] > 0, 2:4].tolist():
        canvas.disc(x, y, 6 / canvas.scale, _RED, outline=_WHITE, width=3)
    _legend(canvas, f"{label}   {low:.3g}", f"{high:.3g}")
    return canvas.finish()


def _legend(canvas: Canvas, before: str, after: str) -> None:
    pixel = 1 / canvas.scale
    left, y = canvas.origin[0] + 330 * pixel, canvas.origin[1] - 22 * pixel
    for place, colour in enumerate(_colours(np.linspace(0, 1, 200))):
        x = left + place * pixel
        canvas.rectangle((x, y - 7 * pixel, x + pixel, y + 7 * pixel), colour)
    canvas.text(left - 8 * pixel, y, before, 17, _WHITE, "rm")
    canvas.text(left + 208 * pixel, y, after, 17, _WHITE, "lm")


def _side_by_side(panels: Sequence[Image.Image]) -> Image.Image:
    columns = math.ceil(len(panels) ** 0.5)
    size = WIDTH * columns, HEIGHT * math.ceil(len(panels) / columns)
    sheet = Image.new("RGB", size, _WHITE)
    for place, panel in enumerate(panels):
        sheet.paste(panel, (WIDTH * (place % columns), HEIGHT * (place // columns)))
    return sheet
