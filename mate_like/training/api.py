"""`mate.train`."""

import contextlib
import copy
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.errors import import_extra
from mate_like.training import naming
from mate_like.training.runs import CHECKPOINT, Run, new_folder

if TYPE_CHECKING:
    from mate_like.training.plans import Plan

File = str | os.PathLike[str]
_MAY_CHANGE = *naming.BUDGET, "device", "threads", "precision"  # when a run is resumed


def train(
    algorithm: str | type | None = None,
    id: str | None = None,
    *,
    team: str | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: File | None = None,
    resume: bool = False,
    messages: bool | None = None,
    recurrent: bool | None = None,
    hierarchical: bool | None = None,
    device: str | None = None,
    settings: File | Mapping[str, Any] | None = None,
    from_folder: "File | mate.DeepRacerFolder | None" = None,
    progress: Callable[[float, Mapping[str, float]], None] | None = None,
    **options: Any,
) -> Run:
    """Train one team, and keep the policy, its curves and a checkpoint in a folder.

    Args:
        algorithm: `"ippo"`, `"mappo"`, `"tarmac"`, `"i2c"`, `"iql"`, `"qmix"`, `"maddpg"`, or a
            subclass of `Learner`. By default it is the best recipe.
        id: The environment; `MATE-4v8-9-v0` by default.
        team: The team that learns; by default that of the id's seat, or else the first.
        seconds: How long to train; 60 unless `steps` is given.
        steps: How many of the game's steps to train for, in all worlds together. Such a run
            repeats exactly on the same CPU.
        seed: Decides the weights and the episodes; 0 by default.
        out: A folder that is empty or absent; by default a new one under `runs`.
        resume: Continue the run in `out`. With `seconds` or `steps`, that is its new total.
        messages: Teammates share what they see, through the message channels.
        recurrent: The agents have a memory.
        hierarchical: Cameras select targets, and a fixed rule aims at them.
        device: Where torch works; `"cpu"` by default.
        settings: A YAML or JSON file, or a mapping, with any of these keys. Arguments override it.
        from_folder: A folder of DeepRacer-for-Cloud, whose settings lie below all others. A
            warning lists those that cannot be honoured.
        progress: Is told the share of the run that is done, and the latest row of the curves.
        options: The algorithm's settings, such as `learning_rate`, and the options of `make`,
            such as `config`, `opponent`, `rules` and `wrappers`.

    Returns:
        The run, whose `agent` is the trained policy.

    Raises:
        ConfigError: A setting cannot work, or the folder is in use. Nothing was written.
        TrainingError: A loss was not finite. The last good policy is kept.
        MissingExtraError: The `train` extra is not installed.
    """
    require_extra()
    from mate_like.training.plans import make_plan

    named = {"algorithm": algorithm, "id": id, "team": team, "seconds": seconds, "steps": steps}
    named |= {"seed": seed, "messages": messages, "recurrent": recurrent}
    named |= {"hierarchical": hierarchical, "device": device}
    asked = naming.gather(settings, named | options)
    if from_folder is not None:
        asked = _over_deepracer(asked, from_folder)
    if not resume:
        if out is not None:
            new_folder(out, "")  # before the slower checks
        plan = make_plan(asked)
        name = f"{plan.kind.__name__.lower()}-{plan.settings.team}-seed{plan.settings.seed}"
        return _carry_out(plan, new_folder(out, name), resume, progress)
    if out is None:
        raise ConfigError("To resume a run, give its folder as out.")
    before = Run(out)
    if before.status["steps"] and not (before.folder / CHECKPOINT).exists():
        raise ConfigError(f"{out} cannot be resumed, because its {CHECKPOINT} is gone.")
    plan = make_plan(naming.amended(before.settings, asked))
    _check_same(plan, before)
    return _carry_out(plan, before.folder, resume, progress)


def require_extra() -> None:
    """Raise `MissingExtraError` unless all that training needs is installed."""
    for module in ("torch", "tensorboard", "filelock"):
        import_extra(module, "train")


def _over_deepracer(asked: dict[str, Any], folder: Any) -> dict[str, Any]:
    from mate_like.training.plans import find_algorithm

    job = folder if isinstance(folder, mate.DeepRacerFolder) else mate.DeepRacerFolder(folder)
    job, kind = copy.deepcopy(job), find_algorithm(asked.get("algorithm", "ippo"))
    for key in job.training.keys() & {"epochs", "entropy_weight"} - {*kind.SETTINGS.model_fields}:
        job.give_up(key, f"{kind.__name__} has no such setting")
    warnings.warn(str(job), stacklevel=3)
    return naming.amended({"id": "Racetrack-v0", **job.training}, asked)


def _check_same(plan: "Plan", before: Run) -> None:
    now, then = plan.as_data(), before.settings
    for key in now | then:
        old = then.get(key)
        has_moved = isinstance(old, str) and os.path.isabs(old) and not os.path.exists(old)
        if now.get(key) != old and not (key in _MAY_CHANGE or has_moved):
            raise ConfigError(
                f"{before.folder} was trained with {key}={old!r}, not {now.get(key)!r}. "
                "To go on from its weights with other settings, give it as warm_start to a new run."
            )
    if plan.game != before.status["game"]:
        raise ConfigError(f"The scenario of {before.folder} has changed since it was trained.")
    before.check_files(plan.options, ignored=["config"])  # that is in the scenario


def _carry_out(plan: "Plan", folder: Path, resume: bool, progress: Any) -> Run:
    import torch

    from mate_like.training.stopping import locked
    from mate_like.training.trainer import Trainer

    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(min(max(plan.threads // 2, 1), 4))  # small networks gain no more
        env = stack.enter_context(contextlib.closing(plan.make_env()))
        if resume:
            stack.enter_context(locked(folder))
        trainer = Trainer(plan, env, folder)
        if not resume:
            stack.enter_context(locked(folder))
            new_folder(folder, "")  # another process may have taken it meanwhile
        trainer.run(progress)
    run = Run(folder)
    run.objects = plan.options
    return run
