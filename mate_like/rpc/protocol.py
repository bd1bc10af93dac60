"""What both ends of the protocol agree on."""

VERSION = 1
REAL_TIME, PNG, PAUSE, CHANGES = CAPABILITIES = "realtime", "png", "pause", "changes"
SERVICE = "mate_like.v1.Simulator"
PLAY = f"/{SERVICE}/Play"
MAX_MESSAGE_BYTES = 2**31 - 1  # gRPC's and protobuf's own limit

DTYPES = frozenset(
    [
        "bool",
        "float32",
        "float64",
        *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)),
    ]
)

# Whole batches should go out at once, without waiting for the flow-control window to grow.
STREAM_OPTIONS = (
    ("grpc.http2.lookahead_bytes", 64 * 2**20),
    ("grpc.http2.max_frame_size", 2**24 - 1),
    ("grpc.http2.bdp_probe", 0),
)


class BrokenStreamError(Exception):
    """`passing` says that the server may be there a moment later."""

    def __init__(self, cause: str, passing: bool = True) -> None:
        super().__init__(cause)
        self.passing = passing


class ProtocolError(ValueError):
    """The other end sent something that the protocol does not allow."""
