"""`Unity-v0`: a Unity build, or the editor, as the simulator."""

import inspect
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar
from uuid import UUID

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number, whole_number
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.phases import RunPhase
from mate_like.core.samplers import Distribution, Sampler, as_samplers
from mate_like.stack.env import MultiTeamEnv, Use
from mate_like.stack.layer import Restart
from mate_like.unity import other_names, side_channels
from mate_like.unity.build import Build, Talk, close_all
from mate_like.unity.connection import Connection, find_executable
from mate_like.unity.one_agent import OneAgentSimulator
from mate_like.unity.protocol import EDITOR_PORT
from mate_like.unity.simulator import UnitySimulator


class UnityEnv(MultiTeamEnv):
    """Each behavior is a team of slots, whose agents act, end and restart on their own.

    It launches `file_name`, once for each world, or waits for the editor. Unity takes its `seed`
    only then. `engine` and `parameters` are sent before the first reset. The factories say
    what its `use` is, which decides whether one agent is shown plainly or slots are kept spare.
    """

    PER_WORLD: ClassVar = MultiTeamEnv.PER_WORLD | {"action_masks"}

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None = None,
        *,
        port: int | None = None,
        seed: int | Sequence[int] = 0,
        timeout: float = 60.0,
        no_graphics: bool = False,
        additional_args: Sequence[str] = (),
        log_folder: str | os.PathLike[str] | None = None,
        num_areas: int = 1,
        max_agents: int | Mapping[str, int] | None = None,
        warm_up_steps: int | None = None,
        byte_images: bool = True,
        channels_first: bool | None = None,
        engine: Mapping[str, float | Sequence[int]] | None = None,
        parameters: Mapping[str, Distribution] | None = None,
        num_worlds: int | None = None,
        render_mode: str | None = None,
        phase: str = "train",
        use: Use = "gymnasium",
        **unknown: object,
    ) -> None:
        other_names.refuse(
            unknown, inspect.signature(UnityEnv).parameters.keys() - {"use", "unknown"}
        )
        if warm_up_steps is not None:
            whole_number("warm_up_steps", warm_up_steps, 0)
        self.byte_images = byte_images
        count = 1 if num_worlds is None else whole_number("num_envs", num_worlds, 1, 1024)
        if file_name is None and count > 1:
            raise ConfigError("The editor is one world; give file_name= to run several builds.")
        if isinstance(additional_args, str):
            raise ConfigError("additional_args must be a list of arguments, not one string.")
        executable = None if file_name is None else find_executable(file_name)
        first_port = whole_number(
            "port", (0 if file_name else EDITOR_PORT) if port is None else port, 0, 65536 - count
        )
        if not isinstance(seed, Sequence):
            seed = range(whole_number("seed", seed, 0), seed + count)
        seeds = [whole_number("seed", each, 0, 2**31 - 1) for each in seed]
        if len(seeds) != count:
            raise ConfigError(f"Expected {count} seeds, got {len(seeds)}.")
        timeout = real_number("timeout", timeout, 0.001)
        settings = [side_channels.engine_frame(*item) for item in (engine or {}).items()]
        samplers = as_samplers(parameters or {})
        self.builds: list[Build] = []
        self.lasting: dict[str, Sampler] = {}  # from `parameters` and `set_parameters`
        self.postponed: dict[str, Sampler] = {}  # those that were set in the test phase
        self.overridden: list[set[str]] = [set() for _ in range(count)]  # by a reset's options
        try:
            for world in range(count):
                arguments = [
                    *["-nographics", "-batchmode"] * no_graphics,
                    *map(str, additional_args),
                ]
                if log_folder is not None and "-logfile" not in map(str.lower, arguments):
                    arguments += [
                        "-logFile",
                        str(Path(log_folder, f"Player-{world}.log").absolute()),
                    ]
                connection = Connection(
                    executable, arguments, first_port and first_port + world, timeout
                )
                self.builds.append(Build(connection, seeds[world], channels_first))
            for build in self.builds:
                with Talk(self.builds, build):
                    build.greet(whole_number("num_areas", num_areas, 1, 2**20))
                build.outgoing += settings
            self._send_parameters(_checked(samplers))
            scene = UnitySimulator(self.builds, max_agents, warm_up_steps, use == "agents")
            self.behaviors, self.usual_sizes = scene.behaviors, scene.usual_sizes
            self.has_one_agent = max_agents is None and [*scene.usual_sizes.values()] == [1]
            simulator = (
                OneAgentSimulator(scene) if self.has_one_agent and use == "gymnasium" else scene
            )
            super().__init__(simulator, render_mode, num_worlds is not None, phase=phase)
        except BaseException:
            close_all(self.builds)
            raise

    def restart(self, request: Restart) -> Frame:
        options = dict(request.options)
        given = _checked(options.pop("parameters", None) or {})
        if self.postponed and self.phase is not RunPhase.TEST:
            self.set_parameters({})
        for world in request.worlds.tolist():
            restored = sorted(self.overridden[world] & self.lasting.keys())
            for key, sampler in ({key: self.lasting[key] for key in restored} | given).items():
                self.builds[world].set_parameter(key, sampler)
            self.overridden[world] = set(given)
        return super().restart(Restart(request.worlds, request.seeds, options))

    def action_masks(self) -> Array:
        """Which choices are allowed now, all branches end to end, for `MaskablePPO`."""
        if self.game.endless or not self.view.teams[0].masked:
            raise ConfigError(
                "action_masks is for one agent with discrete actions, or for make_sb3. Others "
                "read info['action_mask']."
            )
        rosters = [roster for build in self.builds for roster in build.rosters.values()]
        masks = np.array([roster.kept["action_mask"][0, 0] for roster in rosters], bool)
        return masks if self.batched else masks[0]

    # All that is set or sent goes to every build, with the next step or reset.

    def set_parameters(self, parameters: Mapping[str, Distribution]) -> None:
        """Environment parameters: numbers, `(low, high)` or samplers. They hold until replaced.

        In the test phase they wait for the first reset in another phase.
        """
        self.postponed |= _checked(parameters)
        if self.phase is not RunPhase.TEST:
            self._send_parameters(self.postponed)
            self.postponed = {}

    def _send_parameters(self, samplers: Mapping[str, Sampler]) -> None:
        self.lasting.update(samplers)
        for build in self.builds:
            for key, sampler in samplers.items():
                build.set_parameter(key, sampler)

    def set_engine(self, **settings: float | Sequence[int]) -> None:
        """Any of `resolution`, `quality_level`, `time_scale` and the two `*_frame_rate`s."""
        self._send(b"".join(side_channels.engine_frame(*item) for item in settings.items()))

    def set_float_property(self, key: str, value: float) -> None:
        payload = side_channels.pack(key, real_number(key, value, -3e38, 3e38))
        self._send(side_channels.frame(side_channels.FLOAT_PROPERTIES, payload))
        for build in self.builds:
            build.float_properties[key] = value

    def send_bytes(self, channel: UUID | str, data: bytes) -> None:
        self._send(side_channels.frame(UUID(str(channel)), bytes(data)))

    def _send(self, frames: bytes) -> None:
        if any(build.is_old for build in self.builds):
            raise ConfigError("This build speaks API-11, which has no side channels.")
        for build in self.builds:
            build.outgoing.append(frames)

    def float_properties(self, world: int = 0) -> dict[str, float]:
        return dict(self.builds[world].float_properties)

    def receive_bytes(self, channel: UUID | str, world: int = 0) -> list[bytes]:
        """The messages on a raw channel since the last call."""
        return list(self.builds[world].raw.pop(UUID(str(channel)), ()))

    def receive_statistics(self) -> list[tuple[str, float, str]]:
        """Each key, value and aggregation that any build has sent since the last call."""
        statistics = [each for build in self.builds for each in build.statistics]
        for build in self.builds:
            build.statistics.clear()
        return statistics


def _checked(parameters: Mapping[str, Distribution]) -> dict[str, Sampler]:
    samplers = as_samplers(parameters)
    side_channels.pack(*samplers)  # checks the names before any is set
    return samplers
