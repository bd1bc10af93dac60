"""The options that the factories take, for editors and type checkers. All can be left out.

Nothing here is checked at run time, so a game of your own can take any other keys.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from gymnasium.vector import AutoresetMode

from mate_like.agents.base import AgentBase
from mate_like.agents.policy import Policy
from mate_like.core.arrays import Array
from mate_like.core.samplers import Distribution
from mate_like.stack.layer import Env

File: TypeAlias = str | os.PathLike[str]
Config: TypeAlias = File | Mapping[str, Any]
Track: TypeAlias = File | Array | Sequence[Sequence[float]]
OneAgent: TypeAlias = AgentBase | Policy | type[AgentBase] | type[Policy] | File
"""An agent, a policy, the class of either, a built-in name, a policy file or `module:Class`."""
AgentLike: TypeAlias = OneAgent | list[OneAgent]
"""One for a whole team, or a list with one for each of its scripted members."""


class CommonOptions(TypedDict, total=False):
    """What is not special to one game. Unity takes those for seats, wrappers, phase and drawing."""

    config: Config | None
    """The scenario: a YAML or JSON file, a mapping, or the name of a tracking preset."""
    max_episode_steps: int
    """The steps after which an episode is truncated."""
    wrappers: Sequence[Callable[[Env], Env]] | None
    """Classes or `WrapperSpec`s, innermost first."""
    team: str | None
    """For an id without a seat: play this team or, with `teammate`, one of its agents."""
    opponent: AgentLike | Mapping[str, AgentLike] | None
    """Who plays the other team; with several, a mapping from their names."""
    teammate: AgentLike | None
    """Who plays the rest of your team."""
    render_mode: Literal["rgb_array", "rgb_array_list", "human"] | None
    """As in Gymnasium."""
    done_condition: Literal["any", "all"]
    """Whether an episode ends with the first agent that finishes, the default, or the last."""
    phase: str
    """A `RunPhase` or its name; "train" by default."""
    randomize: Mapping[str, Distribution] | None
    """Parameters of the game, to be drawn anew for each episode."""
    threads: int | None
    """The most threads that share a batch; by default one for each core."""
    simulator: str | Sequence[str]
    """Where it runs: "local", "grpc" (a private server), "grpc[s]://host:port", or a list."""


class ConnectionOptions(TypedDict, total=False):
    """How to talk to a simulator in another process."""

    timeout: float
    """Seconds for each wait on a server or on Unity; 60 by default."""
    reconnect: bool
    """Ride out the loss of a server."""
    pause_physics: bool
    """Keep a real-time server paused between steps; true by default."""
    compress_images: bool
    """Send the game's image observations as PNG."""
    token_file: File | None
    """Holds the server's token, in place of `MATE_LIKE_TOKEN`."""
    ca_file: File | None
    """Whom to trust for TLS, in place of `MATE_LIKE_CA_FILE` or the usual roots."""


class TrackingOptions(TypedDict, total=False):
    """The tracking game. Keys of the scenario override `config`."""

    preset: str
    """The scenario without `config`, and the one that a partial mapping amends."""
    name: str
    """The scenario's name."""
    camera: Mapping[str, Any]
    """The cameras' places, radius, view and steps."""
    target: Mapping[str, Any]
    """The targets' places, `step_size` and `sight_range`."""
    obstacle: Mapping[str, Any]
    """The obstacles' places, radii and `transmittance`."""
    num_cargoes_per_target: int
    """The units of cargo in an episode, for each target; at least 4."""
    high_capacity_target_split: float
    """The share of targets that carry two units."""
    targets_start_with_cargoes: bool
    """Whether targets are loaded when an episode begins."""
    shuffle_entities: bool
    """Whether entities are put in a new order for each episode."""
    bounty_factor: float
    """A cargo's bounty, as a multiple of its freight."""
    reward_type: Literal["dense", "sparse"]
    """Pay rewards as they are earned, or the same total at each delivery."""
    parameter_limits: Mapping[str, float]
    """The most that each parameter is randomised to. Spaces make room for it."""
    rules: Sequence[object]
    """Changes to the game: each a `Rule`, a name, or a mapping of `name` and arguments."""


class RacetrackOptions(TypedDict, total=False):
    """The racetrack, in metres and seconds. Keys of the race override `config`."""

    track: Track | Sequence[Track]
    """A name, a `.npy` file or rows of points; or a list, of which each episode draws one."""
    track_folder: File | None
    """A folder of `.npy` files, in which `track` is found by name."""
    drop_duplicate_waypoints: bool
    """Leave out the track's repeated rows."""
    model_metadata: Config | None
    """DeepRacer's file or its contents. It sets the actions, the sensors and the car."""
    observation: Literal["features", "sensors"] | None
    """The 24 numbers, or the metadata's sensors. By default it is the sensors, if there are any."""
    reward_function: File | Callable[..., float] | None
    """A `.py` file or a function of DeepRacer's `params`."""
    reward_prints: bool
    """Show what the reward function prints."""
    num_racers: int
    """From 1 to 256."""
    num_obstacles: int
    """Obstacles on the track, at most 256."""
    num_bots: int
    """Scripted cars that keep to a lane, at most 256."""
    laps: int
    """The laps that finish a race."""
    race_duration: float
    """The time limit; 0 is none."""
    start_position: float
    """Where the race starts, as a share of a lap."""
    start_advance: float
    """How far the start moves after each training episode on a loop, as a share of a lap."""
    start_spacing: float
    """The gap between racers at the start."""
    reverse: bool
    """Drive the track the other way."""
    alternate_direction: bool
    """Change direction after each training episode."""
    number_of_resets: int
    """How many incidents a racer is put back on the track after."""
    off_track_penalty: float | None
    """The wait after going off track or reversing: 2 in tests and evaluations, otherwise 0."""
    collision_penalty: float | None
    """The wait after a crash: 5 in tests and evaluations, otherwise 0."""
    immobilized_penalty: float | None
    """The wait after being stuck; 0 by default."""
    reverse_count: int
    """How many steps in a row the wrong way make an incident."""
    reset_behind_distance: float
    """How far behind what it hit a racer is put back."""
    reset_ahead_distance: float
    """How far past the obstacle a mercy reset goes."""
    mercy_reset: bool
    """The third reset at one obstacle goes past it."""
    object_spacing: float
    """The least gap between objects that are placed at random."""
    object_positions: Sequence[Sequence[float] | str]
    """Obstacles as `(share of a lap, lane)`, where lane 1 is the inner and -1 the outer."""
    randomize_obstacles: bool
    """Place obstacles at random, and not evenly."""
    obstacles_are_cars: bool
    """Give obstacles the size of a car."""
    randomize_bots: bool
    """Place bots at random, and not evenly."""
    bot_speed: float
    """How fast bots drive."""
    bot_penalty: float
    """How long all bots wait when one runs into a racer."""
    lane_change: bool
    """Bots cross over after a random wait."""
    lane_change_time: Sequence[float]
    """The shortest and the longest such wait."""
    lane_change_distance: float
    """How far a bot drives while it crosses over."""


class UnityOptions(TypedDict, total=False):
    """`Unity-v0`."""

    file_name: File | None
    """The build, which is launched once for each world. Without one, wait for the editor."""
    port: int | None
    """Build `i` takes `port + i`. By default a free one, or 5004 for the editor."""
    no_graphics: bool
    """Launch with `-nographics -batchmode`."""
    additional_args: Sequence[str]
    """More arguments for the build."""
    log_folder: File | None
    """Where `Player-i.log` goes."""
    num_areas: int
    """How many training areas to ask the build for."""
    max_agents: int | Mapping[str, int] | None
    """The slots of each team; by default they follow from the agents that the warm-up finds."""
    warm_up_steps: int | None
    """Idle steps at launch, to find behaviors and agents; by default until nothing is new."""
    byte_images: bool
    """Give a lone agent and `make_sb3` their images as bytes, for SB3's CNN; true by default."""
    channels_first: bool | None
    """The axis order in which the build sends images; detected by default."""
    engine: Mapping[str, float | Sequence[int]] | None
    """Settings for `set_engine`, sent before the first reset."""
    parameters: Mapping[str, Distribution] | None
    """Environment parameters for `set_parameters`, sent before the first reset."""


class Options(
    CommonOptions, ConnectionOptions, TrackingOptions, RacetrackOptions, UnityOptions, total=False
):
    """What every factory takes. A game refuses the keys of another."""

    game_name: str
    """For `Remote-v0`: which of the server's games to play."""


class EnvOptions(Options, total=False):
    """For the factories that have no `seed` of their own."""

    seed: int | Sequence[int]
    """Only for Unity: build `i` gets `seed + i` at launch, or its entry in a list."""


class MakeOptions(EnvOptions, total=False):
    """For `make`."""

    num_worlds: int | None
    """Make a batch, even of 1: every value then has a leading world axis."""


class VectorOptions(EnvOptions, total=False):
    """For `make_vec`."""

    autoreset_mode: AutoresetMode | Literal["NextStep", "SameStep", "Disabled"]
    """As in Gymnasium; "NextStep" by default."""


class PettingZooOptions(EnvOptions, total=False):
    """For `parallel_env` and `aec_env`."""

    max_cycles: int | None
    """PettingZoo's name for `max_episode_steps`."""
