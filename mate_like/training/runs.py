"""The folder of a run. Reading one needs no torch."""

import csv
import io
import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.files import write_whole
from mate_like.training import naming

SETTINGS, STATUS, CURVES = "settings.json", "run.json", "curves.csv"
POLICY, CHECKPOINT = "policy.agent", "checkpoint.pt"
_OWN = (
    mate.ObservationWrapper,
    mate.ActionWrapper,
    mate.FrameSkip,
    mate.RewardWrapper,
    gymnasium.RewardWrapper,
)


class Run:
    """What `train` has left in a folder.

    Args:
        folder: The folder.

    Attributes:
        settings: All that it was given or has chosen. `train(settings=...)` repeats the run.
        status: Its `steps`, `seconds`, whether it has `finished`, the `game` and the `versions`.

    Raises:
        ConfigError: The folder holds no run.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / SETTINGS).is_file():
            raise ConfigError(f"{folder} holds no run: it has no {SETTINGS}.")
        self.settings = read_state(self.folder / SETTINGS)
        self.status = read_state(self.folder / STATUS)
        self.objects: dict[str, Any] = {}  # the options themselves, if it was trained just now

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def agent(self) -> mate.PolicyAgent:
        """The latest policy."""
        agent: mate.PolicyAgent = mate.load_agent(self.folder / POLICY)
        return agent

    @property
    def curves(self) -> dict[str, NDArray[np.float64]]:
        """Each column of `curves.csv`, with NaN where a row has no value."""
        try:
            with (self.folder / CURVES).open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            names = rows[0] if rows else ("steps", "seconds")
            return {name: np.array([float(row[name] or "nan") for row in rows]) for name in names}
        except (OSError, ValueError, TypeError) as error:
            raise ConfigError(f"{self.folder / CURVES} is damaged: {error}") from None

    def check_files(self, options: Mapping[str, Any], ignored: Collection[str]) -> None:
        """Raise `ConfigError` if a file among the `options` is not as it was in training."""
        for key, digest in naming.digests(options).items():
            if key not in ignored and digest != self.status["files"].get(key):
                siblings = ", or a file that it imports," * (key == "reward_function")
                raise ConfigError(
                    f"{options[key]}{siblings} has changed since {self.folder} was trained with "
                    f"it. To play with it as it is now, give it as the {key}."
                )

    def match(self, **changes: Any) -> dict[str, Any]:
        """The `id`, `agents` and options with which `evaluate` and `watch` play it as it trained.

        Args:
            changes: Options in place of the run's own, such as `opponent`. Those that were Python
                objects must be given.
        """
        self.check_files(self.settings, ignored=changes)
        return match_for(self.settings | self.objects, self.status, self.folder / POLICY, changes)


def match_for(
    settings: Mapping[str, Any], status: Mapping[str, Any], agent: Any, changes: Mapping[str, Any]
) -> dict[str, Any]:
    """`Run.match`, for any agent in the run's seat."""
    team, game = settings["team"], status["game"]
    options = {key: settings[key] for key in ["id", *status["options"]] if key != "teammate"}
    options = naming.from_data(options | {**changes})
    opponent = options.pop("opponent", None)
    others = [name for name in game["teams"] if name != team]
    is_race = (game["name"], game["seat"]) == ("racetrack", "agent")  # opponents are teammates
    if "teammate" in options or (is_race and changes.get("opponent")):
        raise ConfigError(f"Here one agent plays for every {team}, so no others can be given.")
    if opponent is None or is_race:
        opponent = {}
    elif not isinstance(opponent, Mapping):
        opponent = dict.fromkeys(others, opponent)
    options["wrappers"] = list(_of_the_game(options.get("wrappers", ()), team))
    return {**options, "agents": {**opponent, team: agent}}


def _of_the_game(wrappers: Iterable[Any], team: str) -> Iterable[Any]:
    """Without those that only served training, or that the trained agent carries itself."""
    for wrapper in wrappers:
        kind, arguments = naming.class_and_arguments(wrapper)
        is_for = arguments.get("team") or getattr(kind, "TEAM", None) or "both"
        if not (isinstance(kind, type) and issubclass(kind, _OWN) and is_for in (team, "both")):
            yield wrapper
        elif kind is mate.EnhancedObservation:  # no agent can carry this one
            yield mate.WrapperSpec(kind, team)


def new_folder(out: str | os.PathLike[str] | None, name: str) -> Path:
    """`out`, which must be empty or absent, or else a new folder under `runs`."""
    if out is None:
        taken = {path.name for path in Path("runs").glob("*")}
        names = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3)))
        return Path("runs", next(each for each in names if each not in taken))
    folder = Path(out)
    if folder.exists() and not (folder.is_dir() and _is_empty(folder)):
        raise ConfigError(f"{folder} exists already. Give another folder, or resume what is in it.")
    return folder


def _is_empty(folder: Path) -> bool:
    """A start that was killed at once may have left a lock or a draft."""
    return all(path.name.startswith((".lock", ".draft-")) for path in folder.iterdir())


def read_state(path: Path) -> dict[str, Any]:
    """What `write_json` wrote."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ConfigError(f"{path} is damaged: {error}") from None


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    """Replace a file."""
    write_whole(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Replace a CSV file. Its columns are all the keys that any row has."""
    text = io.StringIO()
    names = list({name: None for row in rows for name in row})
    cells = [names, *([row.get(name, "") for name in names] for row in rows)]
    csv.writer(text).writerows([_as_text(cell) for cell in line] for line in cells)
    write_whole(path, text.getvalue())


def _as_text(cell: Any) -> Any:
    """A spreadsheet would take these for formulas."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
