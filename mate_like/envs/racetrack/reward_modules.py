"""One car's copy of a reward file, which is copied and pickled with all that it remembers."""

import builtins
import enum
import functools
import io
import pickle
import sys
import threading
import types
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from mate_like.core.errors import RewardFunctionError
from mate_like.envs.racetrack.reward_randomness import OwnRandomness

_NAME = "deepracer_reward_function"
_LOADING = threading.RLock()  # all copies go by one name in `sys.modules`
_FUNCTION_STATE = "__defaults__", "__kwdefaults__", "__dict__", "__qualname__", "__module__"


class RewardModule:
    """The globals of one run of a reward file.

    Args:
        file: The file's path, for `__file__` and for errors.
        randomness: Its own generators, or None if it draws no random numbers.
    """

    def __init__(self, file: str, randomness: OwnRandomness | None) -> None:
        self.file, self.randomness = file, randomness
        self.module = _empty_module(file, randomness)

    def run(self, code: types.CodeType) -> None:
        """Run the file's compiled code. Its own errors pass through."""
        with _LOADING:
            sys.modules[_NAME] = self.module  # dataclasses look it up
            exec(code, vars(self.module))

    def __getstate__(self) -> bytes:
        content = io.BytesIO()
        try:
            _Pickler(content, self).dump(vars(self))
        except (TypeError, pickle.PicklingError) as error:
            raise RewardFunctionError(
                f"{self.file}: the environment cannot be copied or pickled, because the file's "
                f"globals cannot: {error}. Copy it before its first step.",
                self.file,
            ) from error
        return content.getvalue()

    def __setstate__(self, content: bytes) -> None:
        vars(self).update(pickle.loads(content))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Rebuilds the file's functions and classes around a new module.

    On its own, cloudpickle would share each class, with its attributes, between the original and
    a copy in the same process, and would give the functions the process's `__import__`.
    """

    def __init__(self, file: io.BytesIO, owner: RewardModule) -> None:
        super().__init__(file)
        self.owner = owner

    def reducer_override(self, value: Any) -> Any:
        owner, module = self.owner, self.owner.module
        if value is module:
            state = {name: each for name, each in vars(module).items() if name != "__builtins__"}
            return _empty_module, (owner.file, owner.randomness), state
        if isinstance(value, types.FunctionType) and value.__globals__ is vars(module):
            state = {name: getattr(value, name) for name in _FUNCTION_STATE}
            arguments = value.__code__, module, value.__closure__
            return _empty_function, arguments, state, None, None, _set_attributes
        if isinstance(value, types.CellType):  # filled afterwards: it may hold its own function
            state = {"cell_contents": value.cell_contents} if value != types.CellType() else {}
            return _empty_cell, (), state, None, None, _set_attributes
        if isinstance(value, type) and value.__module__ == _NAME:
            return _reduce_class(value)
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__ == _NAME:
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _reduce_class(kind: type) -> tuple[object, ...]:
    body: dict[str, object] = {"__module__": _NAME, "__qualname__": kind.__qualname__}
    if "__slots__" in vars(kind):
        body["__slots__"] = vars(kind)["__slots__"]
    made_with_class = types.GetSetDescriptorType, types.MemberDescriptorType
    state = {
        name: value
        for name, value in vars(kind).items()
        if name != "_abc_impl" and not isinstance(value, made_with_class)
    }
    if issubclass(kind, enum.Enum):
        body |= {name: member.value for name, member in kind.__members__.items()}
        state = {name: state[name] for name in state if name not in body and name[0] != "_"}
    arguments = kind.__name__, kind.__bases__, type(kind), body
    return _empty_class, arguments, state, None, None, _set_attributes


def _empty_module(file: str, randomness: OwnRandomness | None) -> types.ModuleType:
    module = types.ModuleType(_NAME)
    module.__file__ = file
    vars(module)["__builtins__"] = vars(builtins)
    if randomness is not None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": randomness.import_module}
    return module


def _empty_function(code: types.CodeType, module: types.ModuleType, cells: Any) -> Any:
    return types.FunctionType(code, vars(module), closure=cells)


def _empty_cell() -> types.CellType:
    return types.CellType()


def _empty_class(
    name: str, bases: tuple[type, ...], metaclass: type, body: dict[str, object]
) -> type:
    return types.new_class(name, bases, {"metaclass": metaclass}, lambda names: names.update(body))


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _set_attributes(target: object, state: dict[str, object]) -> None:
    for name, value in state.items():
        setattr(target, name, value)
