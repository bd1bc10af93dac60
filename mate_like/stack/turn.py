"""What a policy or a wrapper is given on each call, and the state that is kept for it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mate_like.core.arrays import Array, Tree, as_array, take
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.kernels.randomness import derive, draw_fractions
from mate_like.kernels.threads import Splitter
from mate_like.stack.mail import Mail
from mate_like.stack.radio import Radio
from mate_like.stack.view import TeamView

Result = TypeVar("Result")


class Memory(dict[str, Array]):
    """Arrays that last through an episode. An assignment keeps a copy of the new values."""

    def __setitem__(self, name: str, values: Any) -> None:
        if name not in self:
            raise ConfigError(f"There is no memory {name!r}. Declare it in the class's `memory`.")
        if values is self[name]:
            return
        array = np.empty_like(self[name])
        try:
            np.copyto(array, as_array(values), casting="same_kind")
        except (TypeError, ValueError) as error:
            raise ConfigError(
                f"The memory {name!r} is {array.dtype} of shape {array.shape}: {error}. Its "
                "starting value sets both, so start a float from 0.0."
            ) from None
        super().__setitem__(name, array)

    def update(self, *mappings: Any, **named: Any) -> None:
        for name, values in dict(*mappings, **named).items():
            self[name] = values

    def __reduce__(self) -> tuple[Any, ...]:
        return Memory, (dict(self),)


class Store:
    """One team's memory, random streams and radio, for one policy or wrapper."""

    def __init__(
        self, memory: Mapping[str, Any], radio: Radio, rows: int, threads: int | None
    ) -> None:
        self.radio, self.num_worlds = radio, len(radio.present)
        shape = self.num_worlds, rows
        self.starting = {name: np.array(as_array(value)) for name, value in memory.items()}
        if bad := [
            name for name, value in self.starting.items() if value.dtype.kind not in "biufcV"
        ]:
            raise ConfigError(f"The memory {bad[0]!r} must be a number or an array of numbers.")
        self.memory = Memory(
            (name, np.full((*shape, *value.shape), value)) for name, value in self.starting.items()
        )
        self.seeds, self.streams = np.zeros((2, *shape), np.uint64)
        self.info_read: set[str] = set()  # the names that its owner has used
        self.info_written: set[str] = set()
        self.before_call: Callable[[], None] | None = None
        self.splitters: dict[object, Splitter] = defaultdict(partial(Splitter, threads))

    def seed(self, worlds: Array, seeds: Array) -> None:
        """New episodes begin, with a seed for each of these worlds' agents."""
        self.seeds[worlds] = seeds
        self.streams[worlds] = derive(seeds.ravel(), "random").reshape(seeds.shape)

    def start(self, reset: "Callable[[Turn], None]", turn: "Turn", protect: bool) -> None:
        """Refill the memory of the agents that are not idle, and call `reset`."""
        place: Any = turn.worlds
        if turn.idle is not None:
            rows, agents = np.nonzero(~turn.idle)
            place = turn.worlds[rows], agents
        for name, value in self.starting.items():
            self.memory[name][place] = value
        if getattr(reset, "__func__", None) is not Batched.begin:
            self.call(reset, turn, protect)

    def call(
        self, method: Callable[..., Result], turn: "Turn", protect: bool, *more: Tree
    ) -> Result:
        """Call `method` with these worlds' memory. With `protect`, idle agents keep theirs."""
        turn.store = self
        if self.before_call is not None:
            self.before_call()
        if len(turn.worlds) == self.num_worlds:
            turn.memory = self.memory
            if turn.idle is None or not protect:
                return method(turn, *more)
        else:
            turn.memory = Memory(take(self.memory, turn.worlds))
        kept = take(turn.memory, turn.idle) if protect and turn.idle is not None else {}
        result = method(turn, *more)
        for name, values in turn.memory.items():
            if name in kept:
                values[turn.idle] = kept[name]
            if turn.memory is not self.memory:
                self.memory[name][turn.worlds] = values
        return result


class Turn:
    """One call's inputs. Every array starts with `(worlds, agents)`, with one world too.

    A call may hold any subset of a batch's worlds, and all of its arrays have the same rows.

    Args:
        frame: What the library makes it from, with `team` and `worlds`.
        rows: Which of the frame's rows it holds; None for all.

    Attributes:
        observations: What the agents see; a dict of arrays for a `Dict` space.
        memory: The arrays that the class's `memory` declares. Change them in place.
        deterministic: True in the test phase, and otherwise None.
        team: The team, with its `name`, `size` and spaces.
        idle: None, or which agents have finished or need not act. What is returned for them is
            not used, and their memory stays as it was.
        resting: Only with `whole_batch`: None, or which worlds must be left as they are.
        mail: What `inbox` is made from, as columns for kernels.
        worlds: Each row's place in the batch.
    """

    __slots__ = (
        *("observations", "memory", "deterministic", "team", "idle", "resting", "mail", "worlds"),
        *("frame", "rows", "store", "is_open", "_inbox"),
    )

    def __init__(
        self, frame: Frame, team: TeamView, worlds: Array, rows: Array | None = None
    ) -> None:
        self.frame, self.team, self.worlds = frame, team, worlds
        self.rows = rows  # of the frame; None for all
        self.observations: Tree = None
        self.memory: Memory
        self.store: Store = None  # type: ignore[assignment]  # whoever calls a method sets it
        self.deterministic: bool | None = None
        self.idle: Array | None = None
        self.resting: Array | None = None
        self.is_open = False  # entries can be added to `info`
        self.mail: Sequence[Mail] = ()
        self._inbox: tuple[Array, Array] | None = None

    @property
    def info(self) -> MutableMapping[str, Array]:
        """The agents' `info`, with a row for each agent. A wrapper may add entries."""
        return _Info(self)

    @property
    def inbox(self) -> Array:
        """`(worlds, recipient, sender, ...)`: what teammates said, and zeros where none arrived."""
        return self._sorted_mail()[0]

    @property
    def arrived(self) -> Array:
        """`(worlds, recipient, sender)`: which messages the channel let through."""
        return self._sorted_mail()[1]

    def _sorted_mail(self) -> tuple[Array, Array]:
        self._inbox = self._inbox or self.store.radio.inbox(self.mail, len(self.worlds))
        return self._inbox

    @property
    def seeds(self) -> Array:
        """A uint64 for each agent that follows from its episode's key, for other generators."""
        return np.asarray(self.store.seeds[self.worlds])

    @property
    def still(self) -> Array | None:
        """`(worlds, agents)`: those that are idle or in a resting world; None if there are none."""
        if self.resting is None or not np.count_nonzero(self.resting):
            return self.idle
        resting = self.resting[:, None].repeat(self.team.rows, axis=1)
        return resting if self.idle is None else resting | self.idle

    def random(self, *shape: int) -> Array:
        """`(worlds, agents, *shape)` uniform numbers from 0 to 1 that follow the episode's seed."""
        streams, still = self.store.streams[self.worlds], self.still
        numbers = np.empty((*streams.shape, *shape))
        draw_fractions(streams.ravel(), numbers.reshape(streams.size, math.prod(shape)))
        if still is not None:
            streams[still] = self.store.streams[self.worlds][still]
        self.store.streams[self.worlds] = streams
        return numbers

    def split(self, kernel: Callable[..., Any], *arguments: object) -> Any:
        """Call `kernel(start, stop, *arguments)` for ranges of the worlds, on several threads."""
        if len(self.worlds) == 1:
            return kernel(0, 1, *arguments)
        return self.store.splitters[kernel.__name__].run(kernel, len(self.worlds), arguments)

    def select(self, rows: Array | None) -> "Turn":
        """Another turn, for some of these rows or for all."""
        if rows is None:
            turn = Turn(self.frame, self.team, self.worlds, self.rows)
            turn.observations, turn.idle, turn.resting = self.observations, self.idle, self.resting
        else:
            of_frame = rows if self.rows is None else self.rows[rows]
            turn = Turn(self.frame, self.team, self.worlds[rows], of_frame)
            turn.observations = None if self.observations is None else take(self.observations, rows)
            turn.idle = None if self.idle is None else self.idle[rows]
        turn.deterministic, turn.is_open = self.deterministic, self.is_open
        turn.store = self.store
        return turn

    def moving_rows(self) -> Array | None:
        """The rows in which any agent moves; None if that is all of them."""
        resting = self.resting
        if self.idle is not None:
            all_idle = np.asarray(self.idle.all(axis=1))
            resting = all_idle if resting is None else resting | all_idle
        return (
            None if resting is None or not np.count_nonzero(resting) else np.flatnonzero(~resting)
        )

    def read(self, name: str | None) -> Tree:
        """These rows of the team's "observation", or of one of the frame's fields for it."""
        if name is None:
            return None
        if name == "observation":
            values = self.frame.teams[self.team.index].observation
        else:
            values = self.frame.fields[self.team.name + "." + name]
        return values if self.rows is None else take(values, self.rows)

    def say(self, contents: Any, is_response: bool) -> None:
        """Broadcast what a `speak` method has returned."""
        if contents is None:
            return
        own = np.array(as_array(contents))  # the sender may go on changing what it gave
        self.store.radio.broadcast(self.worlds, own, self.still, is_response)

    def listen(self, is_response: bool) -> None:
        """Fetch what has arrived in one round, for `mail`, `inbox` and `arrived`."""
        self.mail = self.store.radio.receive(self.worlds, self.resting, is_response)
        self._inbox = None


class _Info(MutableMapping[str, Array]):
    """Makes each entry's rows when it is read, since most are never read."""

    def __init__(self, turn: Turn) -> None:
        self.turn, self.frame = turn, turn.frame
        self.own = turn.frame.teams[turn.team.index].info

    def __getitem__(self, name: str) -> Array:
        team, rows = self.turn.team, self.turn.rows
        if name in self.own:
            values = team.own(self.frame, self.own[name])
        elif name in self.frame.info:
            values = self.frame.info[name][:, None].repeat(team.rows, axis=1)
        else:
            raise KeyError(
                f"{name!r} is not in this info, which has {', '.join(self)}. A seat shows only the "
                "game's own entries, and those of the wrappers that a policy carries."
            )
        self.turn.store.info_read.add(name)
        return values.copy() if rows is None else np.asarray(values[rows])

    def __setitem__(self, name: str, values: Array) -> None:
        turn, values = self.turn, np.asarray(as_array(values))
        if not turn.is_open:
            raise ConfigError("Only a wrapper, when it is told of a step, can add to `info`.")
        if values.shape[:2] != (len(turn.worlds), turn.team.rows):
            expected = len(turn.worlds), turn.team.rows
            raise ConfigError(f"info[{name!r}] must start with {expected}, not {values.shape}.")
        if turn.team.rows < turn.team.size:  # frames keep a row for each teammate
            values = values.repeat(turn.team.size, axis=1)
        if turn.rows is None:
            values = values.copy()  # it may be a wrapper's memory
        else:
            whole = np.zeros((len(self.frame.over), *values.shape[1:]), values.dtype)
            whole[turn.rows], values = values, whole
        self.own[name] = values
        turn.store.info_written.add(name)

    def __delitem__(self, name: str) -> None:
        raise ConfigError("Entries of `info` cannot be removed.")

    def __iter__(self) -> Iterator[str]:
        return iter({**self.frame.info, **self.own})

    def __len__(self) -> int:
        return len(self.frame.info.keys() | self.own.keys())

    def __repr__(self) -> str:
        return repr(dict(self))


class Batched:
    """The conventions that policies and wrappers share.

    Attributes:
        memory: One agent's starting values, by name. They are kept as `(worlds, agents, ...)`
            arrays, refilled when an episode begins, and copied with the environment.
        reads: What `turn.observations` holds: `"observation"`, None for nothing, or the name of
            one of the game's fields for the team, such as `"own_state"`.
        reads_info: False saves keeping `turn.info` between steps.
        whole_batch: True saves gathering rows: a call may then hold worlds that have ended, and
            the method must leave those in `turn.still` as they are. It is meant for kernels.
        checked: True vouches that its results have the right shape, type and values.
        message_parts: For each round, None or the names and shapes of a message's parts, which
            make it a dict for agents that read `Message` objects.
    """

    memory: Mapping[str, Any] = {}
    reads: str | None = "observation"
    reads_info = True
    whole_batch = False
    checked = False
    message_parts: Sequence[Mapping[str, tuple[int, ...]] | None] = (None, None)

    def begin(self, turn: Turn) -> None:
        """Optional: an episode begins. The memory has just been refilled."""

    def speak(self, turn: Turn) -> Any:
        """Optional: return `(worlds, agents, ...)` numbers, which each agent sends to its team.

        They pass the channel wrappers, and what arrives is in `turn.inbox` and `turn.arrived` of
        the call that follows. Each agent also gets its own message.
        """
