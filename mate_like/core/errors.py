"""Every error that this library raises on purpose."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

import gymnasium


class MateError(Exception):
    """The base of our errors."""


class ConfigError(MateError, ValueError):
    """A scenario, an option or an order of wrappers that cannot work."""


class ReadOnlyError(ConfigError, AttributeError, TypeError):
    """An assignment that would have no effect. The message says how to make the change."""


class OrderError(ConfigError):
    """A wrapper cannot work at its place in a stack. The message gives the right order."""

    wrapper: type = object  # the class that refused


class ScriptedTeamError(OrderError):
    """A wrapper for a scripted team lies above the seat, where it cannot reach that team."""


class ActionError(MateError, ValueError):
    """An action that does not fit its space. Nothing was stepped."""


class MessageError(MateError, ValueError):
    """A message that cannot be delivered. Nothing was sent."""


class ResetNeededError(MateError, gymnasium.error.ResetNeeded):
    """The environment was used before its first reset."""


class SimulatorError(MateError):
    """The simulator could not be reached, or broke its contract."""


class RewardFunctionError(MateError):
    """A user's reward function could not be loaded or gave no usable reward.

    Args:
        message: What went wrong.
        file, line: Where, if that is known.
        params: What the function was called with, if it was.
    """

    def __init__(
        self, message: str, file: str | None = None, line: int | None = None, params: object = None
    ) -> None:
        super().__init__(message)
        self.file, self.line, self.params = file, line, params


class TrainingError(MateError):
    """Training could not go on. The last good policy is in the run's folder."""


class MissingExtraError(MateError, ImportError):
    """An optional dependency is not installed."""


def did_you_mean(wrong: object, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `wrong`, or all of them if none is near."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(wrong)[:200].lower(), by_lowercase, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean '{by_lowercase[nearest[0]]}'?"
    return f"The choices are: {', '.join(by_lowercase.values()) or 'none'}."


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {module}. Install it with: pip install 'mate-like[{extra}]' "
            f"(in a clone: pip install '.[{extra}]')"
        ) from error


class RuleError(SimulatorError):
    """A rule has raised an exception, or left the game in a state that it cannot play on from."""
