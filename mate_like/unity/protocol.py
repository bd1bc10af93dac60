"""What both ends of the ML-Agents protocol agree on."""

import re

from mate_like.unity import mlagents_pb2 as pb

SERVICE, METHOD = "communicator_objects.UnityToExternalProto", "Exchange"
VERSION, API_11 = "1.5.0", "API-11"
PORT_FLAG, EDITOR_PORT = "--mlagents-port", 5004
CARRY_ON, CLOSING = pb.Header(status=200), pb.Header(status=400)
CAPABILITIES = pb.Capabilities(
    base=True,
    concatenated_png=True,
    channel_mapping=True,
    hybrid_actions=True,
    variable_length_observations=True,
    groups=True,
)


def release(version: str) -> tuple[int, int]:
    """A version's major and minor numbers; zeros if it has none."""
    found = re.match(r"(\d{1,6})\.(\d{1,6})", version)
    return (int(found[1]), int(found[2])) if found else (0, 0)
