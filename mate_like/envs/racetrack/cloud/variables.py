"""A job's variables, from `run.env` or `training_params.yaml`. Neither is ever run."""

import io
import string
from pathlib import Path
from typing import Any, NamedTuple

from dotenv.parser import parse_stream
from pydantic import TypeAdapter, ValidationError

from mate_like.core.config import read_mapping, read_text
from mate_like.core.errors import ConfigError

_LONGEST = 16_384  # characters of a value
_MOST_VARIABLES = 2000


class Variable(NamedTuple):
    """A setting, with where it was written."""

    file: Path
    key: str
    value: Any

    def read(self, kind: Any) -> Any:
        """Its value as this type."""
        value = self.value.strip() if isinstance(self.value, str) else self.value
        if isinstance(value, str) and {"$", "`"} & {*value}:
            cause = "it needs a shell, or a variable that this file has not set before it"
        elif isinstance(value, str) and {*"\u2018\u2019\u201c\u201d"} & {*value}:
            cause = "it has curly quotes; type straight ones"
        else:
            try:
                return TypeAdapter(kind).validate_python(value)
            except ValidationError as error:
                cause = error.errors()[0]["msg"].lower().removeprefix("value error, ")
        raise ConfigError(f"{self.file}: {self.key} is {str(value)[:80]!r}: {cause}.")


def read_variables(path: Path) -> dict[str, Variable]:
    """Those that have a value, by their keys in capitals."""
    values = _read_env(path) if path.suffix == ".env" else read_mapping(path)
    variables: dict[str, Variable] = {}
    for key, value in values.items():
        name = str(key).strip().upper()
        if name in variables:
            raise ConfigError(f"{path}: the key {name!r} is given twice.")
        if value is not None and str(value).strip():
            variables[name] = Variable(path, str(key), value)
    return variables


def _read_env(path: Path) -> dict[str, str]:
    """As in a shell, `$NAME` is an earlier variable, and the last assignment counts."""
    text = read_text(path)
    values: dict[str, str] = {}
    if "\0" in text:
        raise ConfigError(f"{path} is not UTF-8 text; save the file as UTF-8.")
    for entry in parse_stream(io.StringIO(text, newline=None)):
        written = entry.original.string
        line = entry.original.line + written[: -len(written.lstrip())].count("\n")
        if entry.error or (entry.key is not None and entry.value is None):
            raise ConfigError(f"{path}, line {line}: expected NAME=value.")
        if entry.key is None or entry.value is None:
            continue
        if not (entry.key.isascii() and entry.key.isidentifier()):
            raise ConfigError(f"{path}, line {line}: {entry.key[:80]!a} is no variable's name.")
        template = string.Template(entry.value)
        longest = max((len(values.get(name, "")) for name in template.get_identifiers()), default=0)
        size = len(entry.value) + entry.value.count("$") * longest
        if size > _LONGEST or len(values) >= _MOST_VARIABLES:
            raise ConfigError(
                f"{path}, line {line}: past the limit of {_MOST_VARIABLES:,} variables of "
                f"{_LONGEST:,} characters."
            )
        values[entry.key] = template.safe_substitute(values)
    return values
