"""One car's copy of a reward file, which is copied and pickled with all that it remembers."""

import builtins
import enum
import functools
import importlib.util
import io
import pickle
import sys
import threading
import types
from collections.abc import Mapping, Sequence
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from mate_like.core.errors import RewardFunctionError
from mate_like.envs.racetrack.reward_randomness import OwnRandomness
from mate_like.envs.racetrack.reward_sources import MAIN, Sources

_NAME = "deepracer_reward_function"
_LOADING = threading.RLock()  # all copies go by one name in `sys.modules`
_FUNCTION_STATE = "__defaults__", "__kwdefaults__", "__dict__", "__qualname__", "__module__"


class RewardModule:
    """The globals of one run of a reward file, and of the files beside it that it imports.

    Args:
        sources: The text of those files.
        key: What its random numbers follow.
    """

    def __init__(self, sources: Sources, key: int) -> None:
        self.sources, self.randomness = sources, OwnRandomness(key)
        self.modules: dict[str, types.ModuleType] = {}

    def load(self, name: str = MAIN) -> types.ModuleType:
        """The file or a sibling, which is run if it has not been. Its own errors pass through."""
        parent, _, last = name.rpartition(".")
        package = self.load(parent) if parent else None  # which may import this one itself
        if name in self.modules:
            return self.modules[name]
        if (source := self.sources.find(name)) is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        self.modules[name] = module = _empty_module(self, name)
        module.__file__, module.__package__ = source.path, name if source.is_package else parent
        try:
            with _LOADING:
                sys.modules[module.__name__] = module  # dataclasses look it up
                exec(source.code, vars(module))
        except BaseException:
            del self.modules[name]
            raise
        if package is not None:
            setattr(package, last, module)
        return module

    def import_module(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        """The `__import__` of these files."""
        if level:
            package = (globals or {}).get("__package__")
            name = importlib.util.resolve_name("." * level + name, package) if package else name
        if not name:  # as in `from . import helpers`
            return types.SimpleNamespace(**{each: self.load(each) for each in fromlist or ()})
        top = name.partition(".")[0]
        if not level and self.sources.find(top) is None:
            return self.randomness.own(builtins.__import__(name, globals, None, fromlist or ()))
        module = self.load(name)
        for entry in fromlist or ():
            if not hasattr(module, entry) and self.sources.find(f"{name}.{entry}"):
                setattr(module, entry, self.load(f"{name}.{entry}"))
        return module if fromlist else self.modules[top]

    def __getstate__(self) -> tuple[Sources, bytes]:
        content, file = io.BytesIO(), self.sources.file
        try:
            _Pickler(content, self).dump((self.randomness, self.modules))
        except (TypeError, pickle.PicklingError) as error:
            raise RewardFunctionError(
                f"{file}: the environment cannot be copied or pickled, because the file's "
                f"globals cannot: {error}. Copy it before its first step.",
                file,
            ) from error
        return self.sources, content.getvalue()

    def __setstate__(self, state: tuple[Sources, bytes]) -> None:
        self.sources, content = state
        self.randomness, self.modules = _Unpickler(content, self).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, owner: RewardModule) -> None:
        super().__init__(io.BytesIO(content))
        self.owner = owner

    def persistent_load(self, _: object) -> RewardModule:
        return self.owner


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Rebuilds the file's functions and classes around a new module.

    On its own, cloudpickle would share each class, with its attributes, between the original and
    a copy in the same process, and would give the functions the process's `__import__`.
    """

    def __init__(self, file: io.BytesIO, owner: RewardModule) -> None:
        super().__init__(file)
        self.owner = owner
        self.names = {id(vars(module)): name for name, module in owner.modules.items()}

    def persistent_id(self, value: object) -> str | None:
        return "owner" if value is self.owner else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType) and id(vars(value)) in self.names:
            state = {name: each for name, each in vars(value).items() if name != "__builtins__"}
            return _empty_module, (self.owner, self.names[id(vars(value))]), state
        if isinstance(value, types.FunctionType) and id(value.__globals__) in self.names:
            module = self.owner.modules[self.names[id(value.__globals__)]]
            state = {name: getattr(value, name) for name in _FUNCTION_STATE}
            arguments = value.__code__, module, value.__closure__
            return _empty_function, arguments, state, None, None, _set_attributes
        if isinstance(value, types.CellType):  # filled afterwards: it may hold its own function
            state = {"cell_contents": value.cell_contents} if value != types.CellType() else {}
            return _empty_cell, (), state, None, None, _set_attributes
        if isinstance(value, type) and value.__module__.startswith(_NAME):
            return _reduce_class(value)
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__.startswith(_NAME):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _reduce_class(kind: type) -> tuple[object, ...]:
    body: dict[str, object] = {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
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


def _empty_module(owner: RewardModule, name: str) -> types.ModuleType:
    module = types.ModuleType(_NAME if name == MAIN else f"{_NAME}.{name}")
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": owner.import_module}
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
