"""Reads scenario files, and turns validation failures into one-line errors."""

import io
import json
import reprlib
import tokenize
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import pydantic
import yaml

from mate_like.core import json_errors
from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError, did_you_mean

MAX_FILE_BYTES = 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 32
_LONGEST_NUMBER = 100  # characters


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    try:
        return float(value) if isinstance(value, str) else value  # YAML reads 1e3 as text
    except ValueError:
        return value


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Number = Annotated[float, pydantic.BeforeValidator(_number), pydantic.Field(allow_inf_nan=False)]
Count = Annotated[int, pydantic.BeforeValidator(_number)]
AnyCase = pydantic.BeforeValidator(_word)


class Section(pydantic.BaseModel):
    """A mapping with known keys, in which an empty value stands for the default."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, protected_namespaces=()
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _drop_empty_values(cls, data: object) -> object:
        if not isinstance(data, Mapping):
            return data
        known = cls.model_fields
        return {key: value for key, value in data.items() if value is not None or key not in known}


Model = TypeVar("Model", bound=pydantic.BaseModel)


def validate(model: type[Model], data: object, source: str) -> Model:
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as failure:
        errors = failure.errors()
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
        raise ConfigError(f"{source}: {_one_line(_explain(model, first))}") from None


def _one_line(text: str) -> str:
    return " ".join(text[:1000].split())


def _explain(model: type[pydantic.BaseModel], error: Mapping[str, Any]) -> str:
    path = [part for part in error["loc"] if part not in ("<one>", "<each>")]  # tags of a union
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    if error["type"] == "extra_forbidden":
        return f"unknown key {key[:200]!r}. {did_you_mean(path[-1], _keys_near(model, path[:-1]))}"
    if error["type"] == "missing" and isinstance(path[-1], str):
        return f"the key '{key}' is missing."
    reason = error["msg"].removeprefix("Value error, ").rstrip(".")
    reason = reason[0].lower() + reason[1:]
    if isinstance(error["input"], dict) and error["type"] == "value_error":
        sentence = reason if reason.endswith("?") else f"{reason}."
        return f"'{key}': {sentence}" if key else sentence
    return f"'{key}' is {reprlib.repr(error['input'])}: {reason}."


def _keys_near(model: Any, path: Sequence[Any]) -> list[str]:
    """The keys of the section at `path`, and those of the sections inside it."""
    for part in path:
        field = getattr(model, "model_fields", {}).get(part)
        model = model if field is None else field.annotation
    fields = getattr(model, "model_fields", {})
    inner = {name: getattr(field.annotation, "model_fields", ()) for name, field in fields.items()}
    return [*fields, *(f"{name}.{key}" for name, keys in inner.items() for key in keys)]


def plain(data: object, source: str) -> Any:
    """A copy made of dicts, lists and Python's own scalars, within the limits of size and depth."""
    budget = MAX_VALUES

    def convert(value: object, depth: int) -> object:
        nonlocal budget
        budget -= value.size if isinstance(value, np.ndarray) else 1
        if budget < 0 or depth > MAX_DEPTH:
            raise _too_big(source)
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Mapping):
            return {key: convert(entry, depth + 1) for key, entry in value.items()}
        if isinstance(value, list | tuple):
            return [convert(entry, depth + 1) for entry in value]
        return value

    return convert(data, 0)


def json_data(data: object, source: str) -> Any:
    """`plain` data that JSON can hold. Raises `ConfigError` for anything else."""
    converted = plain(data, source)
    try:
        return json.loads(json.dumps(converted, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ConfigError(f"{source} must be numbers, text, lists and dicts: {error}.") from None


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """`overrides` over `base`, key by key at any depth."""
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except ValueError as error:
        raise ConfigError(f"{str(path)!r}: {error}.") from None
    if len(content) > limit:
        raise ConfigError(f"{path}: the file is larger than the limit of {limit:,} bytes.")
    return content


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    content = read_bytes(path, limit)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_unicode(str(path), content, error.start) from None


def read_mapping(path: Path) -> dict[str, Any]:
    """The contents of a JSON file or, with any other suffix, a YAML file."""
    parse = parse_json if path.suffix.lower() == ".json" else parse_yaml
    data = parse(read_bytes(path), str(path))
    if not isinstance(data, dict):
        found = "nothing" if data is None else _one_line(reprlib.repr(data))
        raise ConfigError(f"{path}: expected keys and values, found {found}.")
    return data


def parse_json(text_or_bytes: str | bytes, source: str) -> Any:
    """Read JSON that a person wrote.

    Args:
        text_or_bytes: The document. Bytes may be UTF-8, UTF-16 or UTF-32.
        source: The file or option that it came from, with which each error starts.

    Returns:
        The value, of any type, within the limits of size and depth.

    Raises:
        ConfigError: One line with the place and the cause, such as a trailing comma.
    """
    try:
        data = json.loads(text_or_bytes, object_pairs_hook=_unique)
    except RecursionError:
        raise _too_big(source) from None
    except json.JSONDecodeError as error:
        raise ConfigError(f"{source}: {json_errors.explain(error)}.") from None
    except UnicodeDecodeError as error:
        raise _not_unicode(source, error.object, error.start) from None
    except ValueError as error:
        raise ConfigError(f"{source}: {_one_line(str(error))}") from None
    return plain(data, source)


def parse_yaml(text_or_bytes: bytes, source: str) -> Any:
    try:
        data = yaml.load(text_or_bytes, _StrictLoader)
    except (RecursionError, _TooBigError):
        raise _too_big(source) from None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(f"{source}: {_one_line(_explain_yaml(error))}.") from None
    except Exception as error:  # PyYAML lets the errors of `int`, `chr` and the like through
        if isinstance(error.__context__, UnicodeDecodeError):
            raise _not_unicode(source, text_or_bytes, error.__context__.start) from None
        raise ConfigError(f"{source}: {_one_line(str(error))}") from None
    return plain(data, source)


def _explain_yaml(error: yaml.MarkedYAMLError) -> str:
    cause, mark = str(error.problem), error.problem_mark
    if mark is None:
        return cause
    lines = (mark.buffer or "").splitlines()[max(mark.line - 1, 0) : mark.line + 1]
    if "'\\t'" in cause:
        cause = "YAML does not allow a tab here; use spaces"
    elif "'`'" in cause:
        cause = json_errors.CODE_FENCE
    elif error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    if "\xa0" in "".join(lines):
        cause += f"; on this line or the one before, {json_errors.NO_BREAK_SPACE}"
    return f"line {mark.line + 1}, column {mark.column + 1}: {cause}"


def _not_unicode(source: str, content: bytes, place: int) -> ConfigError:
    line = content.count(b"\n", 0, place) + 1
    return ConfigError(f"{source}: line {line} is not UTF-8 text; save the file as UTF-8.")


def _too_big(source: str) -> ConfigError:
    return ConfigError(
        f"{source}: past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels of nesting."
    )


def _unique(pairs: Sequence[tuple[Hashable, object]]) -> dict[Hashable, object]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is given twice.")
        mapping[key] = value
    return mapping


class _TooBigError(Exception):
    pass


class _StrictLoader(yaml.SafeLoader):
    """Refuses repeated keys, and merges that multiply. Reads 010 and 1:30 as YAML 1.2 does."""

    nodes = depth = merged_keys = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.nodes += 1
        if self.nodes > MAX_VALUES or self.depth > MAX_DEPTH:
            raise _TooBigError
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _fault_at(key, f"the key {key.value!r} is given twice")
                seen.add(key.value)
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        self.merged_keys += len(node.value)
        if self.merged_keys > MAX_VALUES:
            raise _TooBigError
        if len(node.value) > 1000:
            raise _fault_at(node, "a mapping has more than the limit of 1,000 keys")

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            what = reprlib.repr(node.value) if isinstance(node, yaml.ScalarNode) else "this"
            raise _fault_at(node, f"{what} is not a valid {node.tag.rpartition(':')[2]}") from None

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        text = self.construct_scalar(node)
        if len(text) > _LONGEST_NUMBER:
            raise _fault_at(node, f"a number is past the limit of {_LONGEST_NUMBER} digits")
        if ":" in text:
            return text
        if node.tag.endswith("float"):
            return self.construct_yaml_float(node)
        is_decimal = text.lstrip("+-").replace("_", "").isdigit()
        return int(text) if is_decimal else self.construct_yaml_int(node)


for _kind in ("int", "float"):
    _StrictLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", _StrictLoader.construct_number)


def _fault_at(node: yaml.Node, cause: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=node.start_mark)


def read_array(content: bytes) -> Array:
    """The array in the bytes of a `.npy` file. Raises `ValueError`, and never unpickles."""
    file, formats = io.BytesIO(content), np.lib.format
    version = formats.read_magic(file)
    read_header = (
        formats.read_array_header_1_0 if version == (1, 0) else formats.read_array_header_2_0
    )
    try:
        shape, fortran_order, dtype = read_header(file)
    except tokenize.TokenError:
        raise ValueError("its header is damaged") from None
    if dtype.kind not in "biuf" or min(shape, default=0) < 0:
        raise ValueError(f"it holds {dtype}, not plain numbers")
    # Unlike `np.load`, this cannot be made to allocate more than the file holds.
    return (
        np.frombuffer(file.read(), dtype).reshape(shape, order="F" if fortran_order else "C").copy()
    )
