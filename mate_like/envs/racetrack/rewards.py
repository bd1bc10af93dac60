"""Runs a user's `reward_function(params)`, in the user's process."""

import inspect
import os
import reprlib
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mate_like.core.errors import RewardFunctionError

LARGEST = 1e5
_MODULE = "deepracer_reward_function"


class _Silence:
    def write(self, text: str) -> int:
        return len(text)

    def flush(self) -> None:
        pass


class RewardFunction:
    """A file gets a copy of its module for each car. A function is shared as it is."""

    def __init__(self, source: Any, prints: bool) -> None:
        self.source, self.prints = source, prints
        self.copies: dict[Any, Callable[..., Any]] = {}
        if isinstance(source, str | os.PathLike):
            self.file = os.path.abspath(os.path.expanduser(source))
            try:
                self.text = Path(self.file).read_bytes()
            except OSError as error:
                raise RewardFunctionError(f"{self.file}: {error.strerror}.", self.file) from None
        elif callable(source):
            self.file = getattr(getattr(source, "__code__", None), "co_filename", repr(source))
        else:
            raise RewardFunctionError(
                f"reward_function must be a .py file or a function, not {source!r}."
            )
        self.takes_infos = _takes_two(self._of((0, 0)))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "copies": {}}  # modules cannot be pickled, so a copy loads its own

    def _of(self, car: tuple[int, int]) -> Callable[..., Any]:
        if car not in self.copies:
            self.copies[car] = self.source if callable(self.source) else self._quietly(self._load)
        return self.copies[car]

    def _load(self) -> Any:
        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)  # dataclasses look it up
        module.__file__ = self.file
        try:
            exec(compile(self.text, self.file, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise self._failure(f"{type(error).__name__}: {error}", error) from error
        if not callable(getattr(module, "reward_function", None)):
            raise self._failure("it defines no function named reward_function")
        return module.reward_function

    def _quietly(self, function: Callable[..., Any], *arguments: Any) -> Any:
        shown, sys.stdout = sys.stdout, sys.stdout if self.prints else _SILENCE
        try:
            return function(*arguments)
        finally:
            sys.stdout = shown

    def __call__(
        self, car: tuple[int, int], params: Callable[[], dict[str, Any]], infos: Callable[[], Any]
    ) -> float:
        """`params` makes a new dict each time, so an error shows it as it was given."""
        function = self._of(car)
        arguments = (params(), infos()) if self.takes_infos else (params(),)
        try:
            reward = float(self._quietly(function, *arguments))
        except (Exception, SystemExit) as error:
            raise self._failure(
                f"{type(error).__name__}: {error}", error, function, params()
            ) from error
        if not abs(reward) <= LARGEST:
            raise self._failure(
                f"it returned {reward}, not a number within ±{LARGEST:g}", None, function, params()
            )
        return reward

    def _failure(
        self,
        cause: str,
        error: BaseException | None = None,
        function: Any = None,
        params: Any = None,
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
        message = f"{where}: {cause}." + (f" The params were: {shown}" if shown else "")
        return RewardFunctionError(message, self.file, line, params)


_SILENCE: Any = _Silence()


def _takes_two(function: Callable[..., Any]) -> bool:
    try:
        return "agents_info_map" in [*inspect.signature(function).parameters][1:2]
    except (TypeError, ValueError):
        return False
