"""What the agents of one behavior observe and do."""

from gymnasium import spaces

from mate_like.core.spec import Field, TeamSpec
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.actions import ActionLayout
from mate_like.unity.sensors import SensorReader, observations_of

MAX_FRAME_BYTES = 2**31


class Behavior:
    """What is the same in every build. Sensors without values are left out."""

    def __init__(self, message: pb.Behavior, first: pb.Record, *axes: bool | None) -> None:
        self.name, self.actions = message.name, ActionLayout.of_behavior(message)
        readers = [SensorReader(each, *axes) for each in observations_of(first)]
        self.num_sensors, names = len(readers), [reader.name for reader in readers]
        self.sensors = {
            reader.name if reader.name and names.count(reader.name) == 1 else f"sensor_{place}": (
                place,
                reader,
            )
            for place, reader in enumerate(readers)
            if reader.size
        }
        if not self.sensors:
            raise ValueError(f"the behavior '{self.name}' has no observations")
        self.observation_bytes = 4 * sum(reader.size for _, reader in self.sensors.values())

    def team(self, name: str, size: int) -> TeamSpec:
        if size * self.observation_bytes > MAX_FRAME_BYTES:
            raise ValueError(
                f"the observations of '{self.name}' are past the limit of 2 GiB a step"
            )
        boxes = [(key, reader.space) for key, (_, reader) in self.sensors.items()]
        space = boxes[0][1] if len(boxes) == 1 else spaces.Dict(boxes)
        info = {
            "acting": Field((size,), "bool"),
            "present": Field((size,), "bool"),
            "agent_id": Field((size,), "int32"),
            "group_id": Field((size,), "int32"),
            "group_reward": Field((size,), summary="sum"),
        }
        if self.actions.branches:
            info["action_mask"] = Field((size, sum(self.actions.branches)), "int8")
        return TeamSpec(
            name, size, space, self.actions.space, individual_ends=True, takes_turns=True, info=info
        )
