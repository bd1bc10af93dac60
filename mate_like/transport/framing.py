"""The lengths in front of protobuf fields and messages, for code that handles the rest itself."""

_MORE = 0x80  # set in each byte of a varint but the last; the other 7 bits are digits
_LONGEST_VARINT = 10


def field_head(number: int, size: int) -> bytes:
    """The tag and length of a field of bytes, a message or packed numbers."""
    return _varint(number << 3 | 2) + _varint(size)


def delimited(message: bytes) -> bytes:
    """A message with its length in front."""
    return _varint(len(message)) + message


def read_delimited(data: bytes, at: int) -> tuple[bytes, int]:
    """The message whose length starts at `at`, and where it ends. Raises `ValueError`."""
    size = 0
    for place, byte in enumerate(data[at : at + _LONGEST_VARINT]):
        size |= (byte & ~_MORE) << 7 * place
        start = at + place + 1
        if byte < _MORE and start + size <= len(data):
            return data[start : start + size], start + size
        if byte < _MORE:
            break
    raise ValueError(f"it is cut off at byte {len(data):,}")


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= _MORE:
        encoded.append(value % _MORE | _MORE)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
