"""The flags that several commands share, and what they stand for."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mate_like.core.errors import ConfigError


def _flag(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, show_default=False, **more)


Id = Annotated[str | None, _flag("The environment.")]
Config = Annotated[str | None, _flag("A preset's name or a scenario file.")]
Opponent = Annotated[str | None, _flag("A built-in name, a saved agent, or module:Class.")]
Rules = Annotated[
    list[str] | None, _flag("A rule's name or module:Class, then any arguments as a JSON object.")
]
Wrappers = Annotated[list[str] | None, _flag("A wrapper, in the form of --rule.")]
Dropout = Annotated[float | None, _flag("The share of messages that are lost.")]
Delay = Annotated[int | None, _flag("The steps by which messages are late.")]
Range = Annotated[float | None, _flag("How far messages reach.", "--range")]
Options = Annotated[str, typer.Option("--options", help="Options of mate.make, as a JSON object.")]

Tracks = Annotated[list[str] | None, _flag("A track's name or .npy file. Repeat it for several.")]
TrackFolder = Annotated[
    Path | None, _flag("A folder in which tracks are found by name.", "--tracks", "--track-folder")
]
FromFolder = Annotated[Path | None, _flag("A folder of DeepRacer-for-Cloud.", "--from")]
Traces = Annotated[Path | None, _flag("Write DeepRacer's traces into this folder.")]

Seconds = Annotated[float | None, _flag("How long to train.")]
Steps = Annotated[int | None, _flag("Train for this many steps, which repeats exactly.")]
Seed = Annotated[int | None, _flag("Another seed gives another run.")]
Out = Annotated[Path | None, _flag("The folder; by default a new one under runs.")]
Resume = Annotated[bool, _flag("Continue what is in --out.", "--resume")]
Messages = Annotated[bool | None, _flag("Teammates share what they see.")]
Recurrent = Annotated[bool | None, _flag("Agents have a memory.")]
Device = Annotated[str | None, _flag("Where torch works: cpu, cuda and so on.")]
Threads = Annotated[int | None, _flag("The most threads; by default one for each core.")]
SettingsFile = Annotated[Path | None, _flag("A YAML or JSON file of settings.")]
Assignments = Annotated[
    list[str] | None,
    _flag("One setting, such as learning_rate=0.003.", "--set", metavar="KEY=VALUE"),
]


def json_object(option: str, text: str) -> dict[str, Any]:
    from mate_like.core.config import parse_json

    value = parse_json(text, option)
    if not isinstance(value, dict):
        raise ConfigError(f"{option} must be a JSON object, such as '{{\"seed\": 0}}'.")
    return value


def with_flags(options: str, flags: dict[str, Any]) -> dict[str, Any]:
    """The JSON of `--options`, and the flags that were given."""
    merged = json_object("--options", options)
    for name, value in flags.items():
        if value is not None and name in merged and merged[name] != value:
            raise ConfigError(f"--{name.replace('_', '-')} and --options both give {name}.")
    return merged | {name: value for name, value in flags.items() if value is not None}


def with_wrappers(options: dict[str, Any], wrappers: list[Any]) -> dict[str, Any]:
    """For a command whose wrappers all come from its flags."""
    if "wrappers" in options:
        raise ConfigError(
            "This command takes no wrappers in --options. Its --help has their flags."
        )
    return options | {"wrappers": wrappers}


def named(option: str, text: str) -> dict[str, Any]:
    """A class's name and then its arguments, as one mapping."""
    name, brace, arguments = text.partition("{")
    given = json_object(option, brace + arguments) if brace else {}
    return {**given, "name": name.strip()}


def game_flags(
    rules: list[str] | None,
    wrappers: list[str] | None,
    dropout: float | None,
    delay: int | None,
    reach: float | None,
) -> dict[str, Any]:
    """As the keys of a settings file."""
    return {
        "rules": [named("--rule", text) for text in rules or ()] or None,
        "wrappers": [named("--wrapper", text) for text in wrappers or ()] or None,
        "dropout": dropout,
        "delay": delay,
        "range": reach,
    }


def track_flags(tracks: list[str] | None, folder: Path | None) -> dict[str, Any]:
    """As options of the racetrack."""
    track = tracks[0] if tracks and len(tracks) == 1 else tracks or None
    return {"track": track, "track_folder": folder}


def with_assignments(options: dict[str, Any], assignments: list[str] | None) -> dict[str, Any]:
    """Add those of `--set`, whose values are read as YAML."""
    from mate_like.core.config import parse_yaml

    for text in assignments or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        key = key.replace("-", "_")
        if not (equals and key and value):
            raise ConfigError(f"--set takes KEY=VALUE, not '{text}'.")
        if key in options:
            raise ConfigError(f"{key} is given more than once.")
        options[key] = parse_yaml(value.encode(), f"--set {key}")
    return options
