"""One behavior's agents in one build: who has which slot, and what each last reported."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Tree, take, zeros
from mate_like.core.frame import TeamFrame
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

    def team(self, name: str, size: int) -> TeamSpec:
        if 4 * size * sum(reader.size for _, reader in self.sensors.values()) > MAX_FRAME_BYTES:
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


class Roster:
    """A slot keeps its last observation. It is free again after its agent's terminal record."""

    def __init__(self, behavior: Behavior, team: TeamSpec) -> None:
        self.behavior, self.team, size = behavior, team, team.size
        self.slots: dict[int, int] = {}  # by agent id, of those in an episode
        self.former: dict[int, int] = {}  # the last id in each slot
        self.observation = zeros(team.observation_space, 1, size)
        self.kept = {
            name: np.zeros((1, *f.shape), f.dtype)
            for name, f in team.info.items()
            if name.endswith(("id", "mask"))
        }
        self.kept.get("action_mask", np.empty(0))[...] = 1
        self.present = np.zeros((1, size), bool)
        self.starting = np.zeros((1, size), bool)
        self.deciding = np.empty(0, np.intp)  # slots, in the order of their records

    def clear(self) -> None:
        self.slots.clear()
        self.present[:] = False

    def fits(self, records: Sequence[pb.Record]) -> bool:
        """Whether these records can share a frame, which has one row for each slot."""
        ids = [record.id for record in records]
        return len({*ids}) == len(ids) and len(self.slots.keys() | ids) <= self.team.size

    def first_to_end(self, ending: Sequence[pb.Record]) -> list[pb.Record]:
        """Those of these terminal records that fit in the next frame; at least one, if any."""
        firsts = {record.id: record for record in reversed(ending)}.values()
        seated = [record for record in firsts if record.id in self.slots]
        return seated or [*firsts][: max(1, self.team.size - len(self.slots))]

    def take(self, records: Sequence[pb.Record]) -> TeamFrame:
        """A frame of one world from these records."""
        size, ids = self.team.size, [record.id for record in records]
        starting, acting, terminated, truncated = np.zeros((4, 1, size), bool)
        reward, group_reward = np.zeros((2, 1, size))
        if len({*ids}) < len(ids):
            raise ValueError(f"an agent of '{self.behavior.name}' asks for two decisions at once")
        if newcomers := [id for id in ids if id not in self.slots]:
            starting[0, self._seat(newcomers)] = True
        rows = np.array([*map(self.slots.__getitem__, ids)], np.intp)
        if records:
            columns = [(r.reward, r.group_reward, r.group_id, r.done) for r in records]
            own, shared, groups, done = np.array(columns, float).T
            if not np.isfinite(own + shared).all():
                raise ValueError("a reward is NaN or infinite")
            reward[0, rows] = own + shared
            group_reward[0, rows] = shared
            acting[0, rows] = done == 0
            self.kept["agent_id"][0, rows], self.kept["group_id"][0, rows] = ids, groups
            self._observe(rows, records)
            for place in done.nonzero()[0]:
                flags = truncated if records[place].max_step_reached else terminated
                flags[0, rows[place]] = True
                del self.slots[ids[place]]
        self.present[0, rows] = acting[0, rows]
        self.deciding = rows[acting[0, rows]]
        self.starting = starting
        frame = self.again()
        frame.reward, frame.terminated, frame.truncated = reward, terminated, truncated
        frame.info["group_reward"] = group_reward
        return frame

    def again(self) -> TeamFrame:
        """The slots as they are, with nothing earned or ended."""
        acting, terminated, truncated = np.zeros((3, 1, self.team.size), bool)
        reward, group_reward = np.zeros((2, 1, self.team.size))
        acting[0, self.deciding] = True
        info = {name: values.copy() for name, values in self.kept.items()}
        info.update(acting=acting.copy(), present=self.present.copy(), group_reward=group_reward)
        observation, starting = take(self.observation, [0]), self.starting.copy()
        return TeamFrame(observation, reward, info, terminated, truncated, acting, starting)

    def _seat(self, ids: list[int]) -> list[int]:
        """An agent gets its old slot back, if that is free."""
        free = sorted({*range(self.team.size)} - {*self.slots.values()}, reverse=True)
        if len(ids) > len(free):
            raise ValueError(
                f"the behavior '{self.behavior.name}' has more agents than its {self.team.size} "
                "slots; give a larger max_agents="
            )
        homes = {self.former[slot]: slot for slot in free if slot in self.former}
        claimed = {homes[id] for id in ids if id in homes}
        free = [slot for slot in free if slot not in claimed]
        for id in ids:
            self.slots[id] = homes[id] if id in homes else free.pop()
            self.former[self.slots[id]] = id
        return [self.slots[id] for id in ids]

    def _observe(self, rows: Array, records: Sequence[pb.Record]) -> None:
        behavior = self.behavior
        is_old = records[0].old_vector or records[0].old_pictures
        observations = (
            [*map(observations_of, records)] if is_old else [r.observations for r in records]
        )
        if {*map(len, observations)} != {behavior.num_sensors}:
            raise ValueError(f"a record of '{behavior.name}' has another number of observations")
        for key, (place, reader) in behavior.sensors.items():
            array = (
                self.observation[key] if isinstance(self.observation, dict) else self.observation
            )
            array[0, rows] = reader.read([each[place] for each in observations])
        if "action_mask" in self.kept:
            self.kept["action_mask"][0, rows] = behavior.actions.allowed(records)

    def actions(self, action: Tree, world: int) -> tuple[Array, Array]:
        """Of the agents that are deciding, in the order of their records."""
        return self.behavior.actions.split(take(action, (world, self.deciding)), len(self.deciding))
