"""Reads a DeepRacer-for-Cloud folder as options of ours."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mate_like.core.errors import ConfigError
from mate_like.envs.racetrack.cloud import names
from mate_like.envs.racetrack.cloud.variables import Variable, read_variables
from mate_like.envs.racetrack.looks import VISUAL_RANDOMIZATION
from mate_like.envs.racetrack.metadata import load_metadata
from mate_like.options import File

_INSIDE = ".", "custom_files", "model", "ip"  # where a checkout or a model's folder keeps files
_USUAL = {
    "reward_function": "reward_function.py",
    "model_metadata": "model_metadata.json",
    "hyperparameters": "hyperparameters.json",
}
_OF_RACES = "it counts only in a race from this folder"
_OF_TRAINING = "start_position", "start_advance", "alternate_direction", "randomize"


class DeepRacerFolder:
    """The settings in a folder of DeepRacer-for-Cloud. Nothing in it is run.

    Args:
        folder: It has `reward_function.py`, `model_metadata.json`, `hyperparameters.json`, and
            `run.env` or `training_params.yaml`. They may lie in `custom_files`, `model` or `ip`.

    Attributes:
        options: For `make` and the other factories.
        training: For `train`, which learns from the 24 numbers.
        racing: For `race` and `evaluate`, with the settings of DeepRacer's evaluations.
        unhonoured: Why each of the other settings has no effect in `train`, by its name.

    Raises:
        ConfigError: A file is missing or damaged, or two of them disagree.
    """

    def __init__(self, folder: File) -> None:
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        if not os.path.isdir(self.folder):
            raise ConfigError(f"{folder}: no such folder.")
        self.unhonoured: dict[str, str] = {}
        self._places = [self.folder / name for name in _INSIDE]
        if self.folder.name == "custom_files":
            self._places.append(self.folder.parent)
        self._jobs = [read_variables(path) for path in self._job_files()]
        self._sources: dict[str, Variable] = {}

        named = self._take(names.FILES)
        files = {key: self._find(key, named.get(key)) for key in _USUAL}
        hyperparameters = files.pop("hyperparameters")
        self.options: dict[str, Any] = {**files, **self._race_options()}
        self.racing = {k: v for k, v in self.options.items() if k not in _OF_TRAINING}
        self.racing = {"num_obstacles": 0, "num_bots": 0} | self.racing | self._evaluation_options()
        self.training = {k: v for k, v in self.options.items() if k != "randomize"}
        # DeepRacer's discounts need long rollouts, and its small batches few worlds.
        self.training |= {"observation": "features", "rollout": 32, "num_envs": 64}
        if hyperparameters is not None:
            self._jobs.append(read_variables(Path(hyperparameters)))
            learning = self._take(names.HYPERPARAMETERS)
            self.training |= learning | {"optimizer": "adam"} if learning else {}
        self._note_the_rest()

    def __str__(self) -> str:
        """The settings that are not honoured, with a line for each reason."""
        by_reason = defaultdict(list)
        for name, reason in self.unhonoured.items():
            by_reason[reason].append(name)
        groups = sorted(by_reason.items(), key=lambda group: len(group[1]))  # the long lists last
        lines = [f"- {', '.join(keys)}: {reason}." for reason, keys in groups]
        return "\n".join([f"These settings of {self.folder} are not honoured:", *lines])

    @property
    def unhonoured_in_races(self) -> dict[str, str]:
        """Why the evaluation settings that `racing` lacks have no effect, by their names."""
        return {
            key: reason
            for key, reason in self.unhonoured.items()
            if key.upper().startswith("DR_EVAL_") and reason not in (_OF_RACES, names.OF_SERVERS)
        }

    def give_up(self, setting: str, reason: str) -> None:
        """Move one of the keys of `training` to `unhonoured`."""
        del self.training[setting]
        self.unhonoured[self._sources[setting].key] = reason

    def _job_files(self) -> list[Path]:
        patterns = "run.env", "training_params*.yaml", "training_params*.yml"
        found = [f for place in self._places for each in patterns for f in sorted(place.glob(each))]
        if not found:
            raise ConfigError(f"{self.folder} has no run.env and no training_params.yaml.")
        return found

    def _take(self, settings: Iterable[names.Setting]) -> dict[str, Any]:
        """Their values by our names. What is left in the files has not been used."""
        values: dict[str, Any] = {}
        for setting in settings:
            for job in self._jobs:
                written = [job.pop(k) for k in (*setting.in_env, setting.in_yaml) if k in job]
                for variable in written[:1]:
                    value = variable.read(setting.kind)
                    if values.setdefault(setting.ours, value) != value:
                        other = self._sources[setting.ours]
                        raise ConfigError(
                            f"{other.key} in {other.file} and {variable.key} in {variable.file} "
                            "differ. Make them agree, or remove one of the files."
                        )
                    self._sources[setting.ours] = variable
        return values

    def _find(self, key: str, named: str | None) -> str | None:
        """A file by the path that the job gives, or else by its name in the usual places."""
        if named is not None and os.path.isfile(path := self._sources[key].file.parent / named):
            return os.path.abspath(path)
        name = _USUAL[key] if named is None else named.replace("\\", "/").rpartition("/")[2]
        found = [place / name for place in self._places if os.path.isfile(place / name)]
        for other in found[1:]:
            if other.read_bytes() != found[0].read_bytes():
                raise ConfigError(f"{found[0]} and {other} differ. Remove one of them.")
        if found:
            return os.path.abspath(found[0])
        if key == "hyperparameters" and name == _USUAL[key]:
            return None
        source = f", which {self._sources[key].key} names" if named else ""
        raise ConfigError(f"{self.folder} has no {name}{source}.")

    def _race_options(self) -> dict[str, Any]:
        options = self._take(names.GENERAL)
        if "track" not in options:
            raise ConfigError(
                f"{self.folder} names no track: DR_WORLD_NAME or WORLD_NAME is missing."
            )
        if os.path.isfile(beside := self._sources["track"].file.parent / options["track"]):
            options["track"] = os.path.abspath(beside)
        places = [folder for place in self._places for folder in (place / "tracks", place)]
        with_tracks = (folder for folder in places if any(folder.glob("*.npy")))
        if track_folder := next(with_tracks, None):
            options["track_folder"] = os.path.abspath(track_folder)
        if not options.pop("advances", True):
            options["start_advance"] = 0.0
        if options.pop("changes_looks", False):
            options["randomize"] = dict(VISUAL_RANDOMIZATION)
            self.unhonoured[self._sources["changes_looks"].key] = "the car has no camera here"
        race_type = options.pop("race_type", "time_trial")
        if race_type in ("head_to_model", "f1"):
            self.unhonoured[self._sources["race_type"].key] = "one car trains, as in DeepRacer"
        obstacles = self._objects(names.OBSTACLES, race_type == "object_avoidance")
        bots = self._objects(names.BOTS, race_type == "head_to_bot")
        if race_type == "object_avoidance":
            obstacles = {"num_obstacles": 6, "randomize_obstacles": True} | obstacles
        return options | self._as_options(obstacles | bots)

    def _objects(self, settings: list[names.Setting], is_their_race: bool) -> dict[str, Any]:
        """`run.env` lists all kinds, of which the race type chooses. YAML has only its own."""
        return self._take(each if is_their_race else each._replace(in_env=()) for each in settings)

    def _as_options(self, objects: dict[str, Any]) -> dict[str, Any]:
        if "object_positions" in objects:
            objects |= {"num_obstacles": len(objects["object_positions"])}
            objects |= {"randomize_obstacles": False}
        spacings = {kind: objects.pop(f"{kind}_spacing", 2.0) for kind in ("obstacle", "bot")}
        used = [spacing for kind, spacing in spacings.items() if objects.get(f"num_{kind}s")]
        if used:
            objects["object_spacing"] = used[0]
        if len({*used}) > 1:
            self.unhonoured["MIN_DISTANCE_BETWEEN_BOT_CARS"] = "bots are spaced like obstacles"
        if objects.keys() & {"shortest_wait", "longest_wait"}:
            waits = objects.pop("shortest_wait", 3.0), objects.pop("longest_wait", 5.0)
            objects["lane_change_time"] = list(waits)
        return objects

    def _evaluation_options(self) -> dict[str, Any]:
        keys = [
            job[key].key
            for each in names.RACING
            for job in self._jobs
            for key in each.in_env
            if key in job
        ]
        self.unhonoured |= dict.fromkeys(keys, _OF_RACES)
        options = self._take(names.RACING)
        if not options.pop("is_continuous", True):  # each trial is then an episode of one lap
            options.pop("laps", None)
        return options

    def _note_the_rest(self) -> None:
        model = load_metadata(self.options["model_metadata"])
        self.unhonoured["sensor"] = self.unhonoured["neural_network"] = (
            "a small network learns from 24 numbers, and not from a camera"
        )
        if model.training_algorithm == "sac":
            self.unhonoured["training_algorithm"] = "there is no SAC; the default is PPO"
        for job in self._jobs:
            for key, variable in job.items():
                is_off = str(variable.value).strip().lower() == "false"
                if not (is_off and _known_reason(key)):  # then nothing is asked for
                    self.unhonoured[variable.key[:80]] = _reason(variable.key)


_KNOWN: Mapping[str, None] = dict.fromkeys(
    key for setting in names.EVERY for key in (*setting.in_env, setting.in_yaml) if key
)


def _known_reason(key: str) -> str | None:
    return next((why for pattern, why in names.REASONS.items() if re.search(pattern, key)), None)


def _reason(written: str) -> str:
    key = written.strip().upper()
    near = difflib.get_close_matches(key[:80], _KNOWN, n=1, cutoff=0.88)
    meant = names.OTHER_NAMES.get(key) or "".join(near)
    hint = f", and may stand for {meant.lower() if written.islower() else meant}" if meant else ""
    return _known_reason(key) or f"it is not known here{hint}"
