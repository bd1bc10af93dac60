"""Writes pictures as a GIF or an MP4 file."""

import itertools
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from mate_like.core.arrays import Array
from mate_like.core.checks import check_writable
from mate_like.core.errors import ConfigError, import_extra
from mate_like.core.files import replacing

_GIF_WIDTH = 480


def check_video_path(path: str | os.PathLike[str]) -> Path:
    path = Path(path)
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise ConfigError(f"{path}: a video's name must end in .gif or .mp4.")
    check_writable(path)
    if path.suffix.lower() == ".mp4":
        import_extra("imageio_ffmpeg", "video")
    return path


def save_video(pictures: Iterable[Array], path: str | os.PathLike[str], fps: int = 30) -> None:
    """Write pictures as a video.

    A GIF is kept small: it has every second picture, 480 pixels wide.

    Args:
        pictures: Arrays of `(height, width, 3)` bytes, such as those of `watch`.
        path: Ends in `.gif` or `.mp4`.
        fps: Pictures per second.

    Raises:
        ConfigError: There are no pictures, or the path has another ending or cannot be written.
        MissingExtraError: An MP4 needs the `video` extra.
    """
    path = check_video_path(path)
    pictures = iter(pictures)
    first = next(pictures, None)
    if first is None:
        raise ConfigError(f"{path}: a video needs at least one picture.")
    save = _save_gif if path.suffix.lower() == ".gif" else _save_mp4
    with replacing(path) as draft:
        save(itertools.chain([first], pictures), draft, fps)


def _save_gif(pictures: Iterable[Array], path: Path, fps: int) -> None:
    images = []
    for picture in itertools.islice(pictures, 0, None, 2):
        size = _GIF_WIDTH, _GIF_WIDTH * picture.shape[0] // picture.shape[1]
        images.append(Image.fromarray(picture).resize(size, Image.Resampling.HAMMING))
    # One palette for all, so that pixels that do not change need not be stored again.
    samples = images[:: max(1, len(images) // 8)]
    sheet = Image.new("RGB", (size[0], size[1] * len(samples)))
    for place, image in enumerate(samples):
        sheet.paste(image, (0, place * size[1]))
    palette = sheet.quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *others = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    first.save(path, save_all=True, append_images=others, duration=round(2000 / fps), loop=0)


def _save_mp4(pictures: Iterable[Array], path: Path, fps: int) -> None:
    writer = None
    for picture in pictures:
        if writer is None:
            size = picture.shape[1], picture.shape[0]
            writer = import_extra("imageio_ffmpeg", "video").write_frames(path, size, fps=fps)
            writer.send(None)
        writer.send(picture)
    if writer is not None:
        writer.close()


def animation(pictures: Iterable[Array], fps: int = 30) -> Any:
    """A GIF that a notebook shows inline.

    Args:
        pictures: Arrays of `(height, width, 3)` bytes, such as those of `watch`.
        fps: Pictures per second.

    Returns:
        An `IPython.display.Image`.

    Raises:
        MissingExtraError: IPython is not installed.
    """
    with tempfile.TemporaryDirectory() as folder:
        save_video(pictures, Path(folder, "animation.gif"), fps)
        return import_extra("IPython.display", "examples").Image(
            Path(folder, "animation.gif").read_bytes()
        )
