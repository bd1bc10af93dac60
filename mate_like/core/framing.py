"""The lengths in front of protobuf fields and messages, for code that handles the rest itself."""

from google.protobuf.internal.decoder import _DecodeVarint32  # type: ignore[attr-defined]
from google.protobuf.internal.encoder import _VarintBytes  # type: ignore[attr-defined]


def field_head(number: int, size: int) -> bytes:
    """The tag and length of a field of bytes, a message or packed numbers."""
    return bytes(_VarintBytes(number << 3 | 2) + _VarintBytes(size))


def delimited(message: bytes) -> bytes:
    return bytes(_VarintBytes(len(message))) + message


def read_delimited(data: bytes, at: int) -> tuple[bytes, int]:
    """A message, and where it ends."""
    try:
        size, start = _DecodeVarint32(data, at)
    except IndexError:
        size, start = 1, len(data)
    if start + size > len(data):
        raise ValueError(f"it is cut off at byte {len(data):,}")
    return data[start : start + size], start + size
