"""A policy in one file: a NumPy archive of arrays, one of which holds JSON. Nothing is pickled."""

import io
import os
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mate_like.agents.networks.inputs import Part
from mate_like.agents.networks.mlp import Affine, Mlp, Spread
from mate_like.core.arrays import Array
from mate_like.core.config import read_array, read_bytes
from mate_like.core.errors import ConfigError

FORMAT_VERSIONS = 1, 2
MAX_BYTES = 256 * 2**20
MAX_JSON_BYTES = 16 * 2**20


class Description(BaseModel):
    """Where a policy plays, and behind which wrappers."""

    game: str | None
    config: dict[str, Any]
    team: str | None
    recipe: Annotated[list[tuple[str, dict[str, Any]]], Field(max_length=16)]
    joint: bool
    deterministic: bool


class _Extras(BaseModel):
    """What version 2 adds. All but `lstm_layers` are the fields of `Mlp` with these names."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    parts: Annotated[tuple[Part, ...], Field(max_length=256)] = ()
    lstm_layers: Annotated[int, Field(ge=0, le=16)] = 0
    spread: Spread | None = None
    mean_limit: Annotated[float, Field(gt=0)] | None = None
    clipped: bool = True
    exploration_rate: Annotated[float, Field(ge=0, le=1)] | None = None
    uses_masks: bool = False


_COPIED = [name for name in _Extras.model_fields if name != "lstm_layers"]


class _Header(Description):
    format: Literal["mate_like policy"] = "mate_like policy"
    version: int
    activations: Annotated[list[Literal["none", "relu", "tanh"]], Field(max_length=64)]
    squashed: bool
    network: _Extras = _Extras()


def write_policy(path: str | os.PathLike[str], description: Description, mlp: Mlp) -> None:
    """Write one file at exactly `path`, in the oldest version that can hold `mlp`."""
    text = _header_text(description, mlp)
    arrays: dict[str, Any] = {"json": np.frombuffer(text.encode(), np.uint8)}
    layers = {
        "": list(zip(mlp.weights, mlp.biases, strict=True)),
        "lstm_": mlp.lstm,
        "spread_": [mlp.spread_layer] if mlp.spread_layer else [],
    }
    for prefix, pairs in layers.items():
        for depth, pair in enumerate(pairs):
            arrays[f"{prefix}weights_{depth}"], arrays[f"{prefix}bias_{depth}"] = pair
    for name in ("log_std", "normalization"):
        if getattr(mlp, name) is not None:
            arrays[name] = getattr(mlp, name)
    if sum(each.nbytes for each in arrays.values()) > MAX_BYTES:
        raise ConfigError(f"This policy cannot be saved: the limit is {MAX_BYTES:,} bytes.")
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # an old file stays until then
        np.savez_compressed(Path(folder, "draft.npz"), **arrays)
        Path(folder, "draft.npz").replace(path)


def _header_text(description: Description, mlp: Mlp) -> str:
    try:
        extras = _Extras(lstm_layers=len(mlp.lstm), **{key: getattr(mlp, key) for key in _COPIED})
        version = 1 if extras == _Extras() else 2
        fields = {"version": version, "activations": mlp.activations, "squashed": mlp.squashed}
        header = _Header.model_validate({**dict(description), **fields, "network": extras})
    except ValidationError as error:
        raise ConfigError(f"This policy cannot be saved: {_briefly(error)}.") from None
    return header.model_dump_json(exclude={"network"} if version == 1 else None)


def read_policy(path: str | os.PathLike[str]) -> tuple[Description, Mlp]:
    """What `write_policy` wrote. Raises `ConfigError` for anything else."""
    content = read_bytes(Path(path), MAX_BYTES)
    try:
        arrays = _read_archive(content)
        if "json" not in arrays:
            raise ValueError("PolicyAgent.save did not write it")
        text = arrays.pop("json").tobytes()
        if len(text) > MAX_JSON_BYTES:
            raise ValueError(f"its description is over the limit of {MAX_JSON_BYTES:,} bytes")
        if (version := _Versioned.model_validate_json(text).version) not in FORMAT_VERSIONS:
            raise ValueError(f"it has format {version}, and this release reads 1 and 2")
        header = _Header.model_validate_json(text)
        return Description.model_validate(dict(header)), _build(header, arrays)
    except _DAMAGE as error:
        raise ConfigError(f"{path}: not a saved agent, or damaged: {_briefly(error)}.") from None


def _build(header: _Header, arrays: dict[str, Array]) -> Mlp:
    def layer(prefix: str, depth: int) -> Affine:
        return arrays[f"{prefix}weights_{depth}"], arrays[f"{prefix}bias_{depth}"]

    if not all(each.dtype == np.float32 and np.isfinite(each).all() for each in arrays.values()):
        raise ValueError("its weights are not all finite float32")
    extras = header.network
    layers = [layer("", depth) for depth in range(len(header.activations))]
    return Mlp(
        [weights for weights, _ in layers],
        [bias for _, bias in layers],
        list(header.activations),
        arrays.get("log_std"),
        header.squashed,
        arrays.get("normalization"),
        lstm=[layer("lstm_", depth) for depth in range(extras.lstm_layers)],
        spread_layer=layer("spread_", 0) if extras.spread else None,
        **{key: getattr(extras, key) for key in _COPIED},
    )


def _briefly(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


class _Versioned(BaseModel):
    version: int


_DAMAGE = ValueError, KeyError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error


def _read_archive(content: bytes) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        if any(entry.filename == "policy.pth" for entry in entries):
            raise ValueError("it is Stable-Baselines3's own; use PolicyAgent(model, env).save")
        if sum(entry.file_size for entry in entries) > MAX_BYTES or len(entries) > 200:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        return {
            e.filename.removesuffix(".npy"): read_array(archive.open(e).read(e.file_size + 1))
            for e in entries
        }
