"""One behavior's agents in one build: who has which slot, and what each last reported."""

import warnings
from collections import deque
from collections.abc import Sequence

import numpy as np

from mate_like.core.arrays import Array, Tree, take, zeros
from mate_like.core.frame import TeamFrame
from mate_like.core.spec import TeamSpec
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.behavior import Behavior
from mate_like.unity.sensors import observations_of

_MOST_OVERDUE = 1024


class Roster:
    """A slot keeps its last observation. It is free again after its agent's terminal record.

    An agent that finds no free slot waits for one, and keeps what it earns until then. If the
    roster `is_strict`, only one that has ended may wait.
    """

    def __init__(self, behavior: Behavior, team: TeamSpec, is_strict: bool) -> None:
        self.behavior, self.team, self.is_strict, size = behavior, team, is_strict, team.size
        self.slots: dict[int, int] = {}  # by agent id, of those in an episode
        self.former: dict[int, int] = {}  # the last id in each slot
        self.owed: dict[int, tuple[float, float]] = {}  # by id, the rewards of those that wait
        # The records that no frame has shown yet: ends in a slot, ends without one, and decisions.
        self.ending: list[pb.Record] = []
        self.overdue: deque[pb.Record] = deque(maxlen=_MOST_OVERDUE)
        self.asking: list[pb.Record] = []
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
        self.has_warned = False

    def clear(self) -> None:
        for each in self.slots, self.owed, self.ending, self.overdue:
            each.clear()
        self.present[:] = False

    def receive(self, records: Sequence[pb.Record]) -> None:
        """Take in a request, for the next frames to show."""
        if self.owed:
            records = [self._with_what_is_owed(record) for record in records]
        self.asking = [record for record in records if not record.done]
        if len(self.asking) < len(records):
            seated = {*self.slots}
            for record in (each for each in records if each.done):
                (self.ending if record.id in seated else self.overdue).append(record)
                seated.discard(record.id)
        if len({record.id for record in self.asking}) < len(self.asking):
            raise ValueError(f"an agent of '{self.behavior.name}' asks for two decisions at once")

    def _with_what_is_owed(self, record: pb.Record) -> pb.Record:
        own, shared = self.owed.pop(record.id, (0.0, 0.0))
        record.reward += own
        record.group_reward += shared
        return record

    def is_crowded(self) -> bool:
        """Whether ends need a frame of their own, since a frame has one row for each slot."""
        if not (self.ending or (self.overdue and len(self.slots) < self.team.size)):
            return False
        ids = [record.id for each in (self.ending, self.overdue, self.asking) for record in each]
        return len({*ids}) < len(ids) or len(self.slots.keys() | ids) > self.team.size

    def next_frame(self, only_ends: bool) -> TeamFrame:
        """A frame of one world, with all that fits in it or with the earliest ends."""
        records, self.ending = self.ending, []
        rows = [self.slots[record.id] for record in records]
        self.starting = np.zeros_like(self.starting)
        if not only_ends:
            if newcomers := [record for record in self.asking if record.id not in self.slots]:
                self._seat(newcomers)
            seated = [record for record in self.asking if record.id in self.slots]
            records += seated
            rows += [self.slots[record.id] for record in seated]
        if self.overdue and not (only_ends and rows):
            count = min(len(self.overdue), self.team.size - len(self.slots))
            if only_ends and self.asking:  # an agent's earlier episode must not take its next slot
                count = min(count, 1)
            late = [self.overdue.popleft() for _ in range(count)]
            rows += self._free_slots([record.id for record in late])
            records += late
        return self._show(np.array(rows, np.intp), records)

    def _show(self, rows: Array, records: Sequence[pb.Record]) -> TeamFrame:
        size = self.team.size
        acting, terminated, truncated = np.zeros((3, 1, size), bool)
        reward, group_reward = np.zeros((2, 1, size))
        if records:
            columns = [(r.reward, r.group_reward, r.group_id, r.id, r.done) for r in records]
            own, shared, groups, ids, done = np.array(columns, float).T
            if not np.isfinite(own + shared).all():
                raise ValueError("a reward is NaN or infinite")
            reward[0, rows] = own + shared
            group_reward[0, rows] = shared
            acting[0, rows] = done == 0
            self.kept["agent_id"][0, rows], self.kept["group_id"][0, rows] = ids, groups
            self._observe(rows, records)
            for place in done.nonzero()[0]:
                record = records[place]
                (truncated if record.max_step_reached else terminated)[0, rows[place]] = True
                if self.slots.get(record.id) == rows[place]:
                    del self.slots[record.id]
        self.present[0, rows] = acting[0, rows]
        self.deciding = rows[acting[0, rows]]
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

    def _seat(self, newcomers: Sequence[pb.Record]) -> None:
        room = self.team.size - len(self.slots)
        if len(newcomers) > room:
            self._say_it_is_full()
        ids = [record.id for record in newcomers[:room]]
        self.slots.update(zip(ids, self._free_slots(ids), strict=True))
        self.owed |= {each.id: (each.reward, each.group_reward) for each in newcomers[room:]}

    def _say_it_is_full(self) -> None:
        cause = (
            f"the behavior '{self.behavior.name}' has more agents than its {self.team.size} slots"
        )
        if self.is_strict:
            raise ValueError(f"{cause}; give a larger max_agents=")
        if not self.has_warned:
            self.has_warned = True
            warnings.warn(
                f"In Unity, {cause}. The others take idle actions until a slot is free. To play "
                "them all, give a larger max_agents=.",
                stacklevel=2,
            )

    def _free_slots(self, ids: list[int]) -> list[int]:
        """Where these agents start. Each gets its old slot back, if that is free."""
        free = sorted({*range(self.team.size)} - {*self.slots.values()}, reverse=True)
        homes = {self.former[slot]: slot for slot in free if slot in self.former}
        claimed = {homes[id] for id in ids if id in homes}
        free = [slot for slot in free if slot not in claimed]
        slots = [homes.pop(id) if id in homes else free.pop() for id in ids]
        self.former.update(zip(slots, ids, strict=True))
        self.starting[0, slots] = True
        return slots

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
        layout = self.behavior.actions
        chosen = layout.split(take(action, (world, self.deciding)), len(self.deciding))
        if len(self.deciding) == len(self.asking):
            return chosen
        everyone = layout.idle(self.asking)
        for whole, part in zip(everyone, chosen, strict=True):
            whole[[record.id in self.slots for record in self.asking]] = part
        return everyone
