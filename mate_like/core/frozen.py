"""JSON data that refuses to be edited, since an edit would change no simulator."""

from collections.abc import Mapping
from typing import Any, NoReturn

import yaml

from mate_like.core.errors import ReadOnlyError


def _refuse(*_: object, **__: object) -> NoReturn:
    raise ReadOnlyError(
        "An environment's scenario cannot be edited. Call env.load_config(key=value), or edit "
        "a copy made with copy.deepcopy."
    )


class FrozenDict(dict[str, Any]):
    """A dict that cannot be changed. Its copies can."""

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


class FrozenList(list[Any]):
    """A list that cannot be changed. Its copies can."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)


def frozen(data: Any) -> Any:
    """A copy of `data` in which no dict or list can be changed."""
    if isinstance(data, FrozenDict | FrozenList):
        return data
    if isinstance(data, Mapping):
        return FrozenDict({key: frozen(value) for key, value in data.items()})
    if isinstance(data, list):
        return FrozenList(map(frozen, data))
    return data


for _dumper in (yaml.SafeDumper, yaml.Dumper):
    _dumper.add_representer(FrozenDict, _dumper.represent_dict)
    _dumper.add_representer(FrozenList, _dumper.represent_list)
