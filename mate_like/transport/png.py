"""Images of any number of channels as PNG files back to back, as Unity ML-Agents sends them.

Each PNG gives three planes. A mapping has an entry for each plane: the channel that it belongs
to, or -1 for padding. Planes of the same channel are averaged.
"""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from mate_like.core.arrays import Array

MAX_PIXELS = 4096 * 4096
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MODES = {0: "L", 2: "RGB", 6: "RGBA"}


class Encoder:
    """For `frames` images of `channels` each, side by side. A frame is encoded only once."""

    def __init__(self, channels: int, frames: int = 1) -> None:
        self.channels, self.frames = channels, frames
        one = [0, 0, 0] if channels == 1 else [*range(channels), *[-1] * (-channels % 3)]
        self.mapping = [
            -1 if c < 0 else c + frame * channels for frame in range(frames) for c in one
        ]
        self.needs_mapping = frames > 1 and channels % 3 != 0
        self.known: dict[bytes, bytes] = {}

    def encode(self, images: Array) -> list[bytes]:
        """`images` is `(count, height, width, channels * frames)` bytes."""
        earlier, self.known = self.known, {}
        encoded = []
        for image in images:
            parts = []
            for frame in np.split(image, self.frames, axis=-1):
                key = frame.tobytes()
                self.known[key] = self.known.get(key) or earlier.get(key) or _encode(frame)
                parts.append(self.known[key])
            encoded.append(b"".join(parts))
        return encoded


def _encode(frame: Array) -> bytes:
    channels, file = frame.shape[-1], io.BytesIO()
    planes = (
        frame.repeat(3, -1)
        if channels == 1
        else np.pad(frame, [(0, 0), (0, 0), (0, -channels % 3)])
    )
    for first in range(0, planes.shape[-1], 3):
        Image.fromarray(planes[..., first : first + 3]).save(file, "PNG", compress_level=1)
    return file.getvalue()


def size_of(data: bytes) -> tuple[int, int]:
    """The first PNG's height and width."""
    if len(data) < 33 or not data.startswith(_SIGNATURE + b"\0\0\0\rIHDR"):
        raise ValueError("an image is not a PNG")
    width, height = struct.unpack_from(">II", data, 16)
    return height, width


def decode(data: bytes, shape: tuple[int, ...], mapping: Sequence[int] = ()) -> Array:
    """`(height, width, channels)` values from 0 to 255: bytes, or floats if any were averaged."""
    height, width, channels = shape
    most = len(mapping) // 3 if mapping else -(-channels // 3)
    if (
        len(mapping) % 3
        or len(mapping) > 3 * channels + 3
        or (mapping and {*mapping} - {-1} != {*range(channels)})
    ):
        raise ValueError(
            f"the channel mapping {list(mapping[:12])} does not fit {channels} channels"
        )
    pictures: list[Array] = []
    for header, pixels in _split(data):
        if len(pictures) == most:
            raise ValueError(f"an image has more than the {most} PNGs that its channels need")
        pictures.append(_decode(header, pixels, height, width))
    if len(pictures) < most:
        raise ValueError(f"an image has {len(pictures)} PNGs, but its channels need {most}")
    planes = pictures[0] if most == 1 else np.concatenate(pictures, axis=-1)
    mapping = list(mapping) or ([0, 0, 0] if channels == 1 else list(range(channels)))
    if mapping[:channels] == list(range(channels)) and max(mapping[channels:], default=-1) < 0:
        return planes[..., :channels]
    shares = np.equal.outer(mapping, range(channels)).astype(np.float32)
    return np.asarray(planes @ shares / shares.sum(axis=0))


def _split(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each PNG's header and compressed pixels. Opening it with Pillow would double the time."""
    at = 0
    while at < len(data):
        size_of(data[at : at + 33])
        header, pixels, kind, at = data[at + 16 : at + 29], [], b"", at + len(_SIGNATURE)
        while kind != b"IEND":
            end = at + 8 + int.from_bytes(data[at : at + 4])
            kind, chunk = data[at + 4 : at + 8], data[at + 4 : end]
            if zlib.crc32(chunk).to_bytes(4) != data[end : end + 4]:
                raise ValueError("a PNG is cut off or damaged")
            pixels += [chunk[4:]] * (kind == b"IDAT")
            at = end + 4
        yield header, b"".join(pixels)


def _decode(header: bytes, pixels: bytes, height: int, width: int) -> Array:
    *size, depth, colour, _, _, interlaced = struct.unpack(">IIBBBBB", header)
    if size != [width, height] or not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"a PNG of {size[0]} by {size[1]} is not the {width} by {height} expected")
    if depth != 8 or colour not in _MODES or interlaced:
        raise ValueError("a PNG must have 8-bit grey, RGB or RGBA pixels, not interlaced")
    image = Image.frombytes(_MODES[colour], (width, height), pixels, "zip", _MODES[colour])
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return np.frombuffer(rgb.tobytes(), np.uint8).reshape(height, width, 3)
