"""Runs a user's `reward_function(params)`, in the user's process."""

import contextlib
import inspect
import os
import reprlib
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from mate_like.core.errors import RewardFunctionError
from mate_like.envs.racetrack.reward_modules import RewardModule
from mate_like.envs.racetrack.reward_sources import MAIN, Sources
from mate_like.envs.racetrack.silence import SILENCE

LARGEST = 1e5


class RewardFunction:
    """A user's reward: a file, of which each car runs its own copy, or a function that all share.

    Args:
        source: The path of a `.py` file, or a function.
        prints: Whether what it prints is shown.

    Raises:
        RewardFunctionError: The file cannot be read or run, or defines no `reward_function`.
    """

    def __init__(self, source: Any, prints: bool) -> None:
        self.source, self.prints = source, prints
        if isinstance(source, str | os.PathLike):
            self.file = os.path.abspath(os.path.expanduser(source))
            try:
                self.sources = Sources(self.file)
            except OSError as error:
                raise RewardFunctionError(f"{self.file}: {error.strerror}.", self.file) from None
        elif callable(source):
            self.file = getattr(getattr(source, "__code__", None), "co_filename", repr(source))
        else:
            raise RewardFunctionError(
                f"reward_function must be a .py file or a function, not {source!r}."
            )
        with SILENCE:  # a trial run, which belongs to no car
            self.takes_infos = _takes_two(self._function_of(self.load(0)))

    def load(self, key: int) -> RewardModule | None:
        """A fresh copy of the file, whose random numbers follow `key`; None for a function."""
        if callable(self.source):
            return None
        loaded = RewardModule(self.sources, key)
        try:
            module = loaded.load()
        except (Exception, SystemExit) as error:
            raise self._failure(f"{type(error).__name__}: {error}", error) from error
        if not callable(getattr(module, "reward_function", None)):
            raise self._failure("it defines no function named reward_function")
        return loaded

    def output(self) -> contextlib.AbstractContextManager[None]:
        """The context for loads and calls, which hides their prints unless those are wanted."""
        return contextlib.nullcontext() if self.prints else SILENCE

    def _function_of(self, loaded: RewardModule | None) -> Any:
        return self.source if loaded is None else loaded.modules[MAIN].reward_function

    def __call__(
        self,
        loaded: RewardModule | None,
        params: Callable[[], dict[str, Any]],
        infos: Callable[[], object],
    ) -> float:
        """One car's reward, from what `load` gave it.

        `params` makes a new dict each time, so an error shows it as it was given.
        """
        function = self._function_of(loaded)
        arguments = (params(), infos()) if self.takes_infos else (params(),)
        try:
            reward = float(function(*arguments))
        except (Exception, SystemExit) as error:
            raise self._failure(
                f"{type(error).__name__}: {error}", error, function, params()
            ) from error
        if not abs(reward) <= LARGEST:
            raise self._failure(
                f"it returned {reward}, not a number within ±{LARGEST:g}", None, function, params()
            )
        return reward

    def _siblings(self) -> set[str]:
        found = {} if callable(self.source) else self.sources.found
        return {each.path for each in found.values() if each is not None} - {self.file}

    def _failure(
        self,
        cause: str,
        error: BaseException | None = None,
        function: object = None,
        params: Mapping[str, object] | None = None,
    ) -> RewardFunctionError:
        frames = traceback.extract_tb(error.__traceback__) if error else []
        lines = [getattr(getattr(function, "__code__", None), "co_firstlineno", None)]
        lines += [frame.lineno for frame in frames if frame.filename == self.file]
        line = (
            error.lineno
            if isinstance(error, SyntaxError) and error.filename == self.file
            else lines[-1]
        )
        shown = params and ", ".join(
            f"{key}={reprlib.repr(value)}" for key, value in params.items()
        )
        where = f"{self.file}, line {line}" if line else self.file
        if frames and frames[-1].filename in self._siblings():
            cause += f" (in {frames[-1].filename}, line {frames[-1].lineno})"
        message = f"{where}: {cause}." + (f" The params were: {shown}" if shown else "")
        return RewardFunctionError(message, self.file, line, params)


def _takes_two(function: Callable[..., object]) -> bool:
    try:
        return "agents_info_map" in [*inspect.signature(function).parameters][1:2]
    except (TypeError, ValueError):
        return False
