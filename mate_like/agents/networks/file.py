"""A policy in one file: a NumPy archive of arrays, one of which holds JSON. Nothing is pickled."""

import contextlib
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mate_like.agents.networks.inputs import Part
from mate_like.agents.networks.mlp import Affine, Mlp, Spread
from mate_like.agents.networks.team import TeamNetwork
from mate_like.core.arrays import Array
from mate_like.core.config import read_array, read_bytes
from mate_like.core.errors import ConfigError
from mate_like.core.files import replacing

FORMAT_VERSIONS = 1, 2
MAX_BYTES = 256 * 2**20
MAX_JSON_BYTES = 16 * 2**20
MAX_ARRAYS = 4096


class Description(BaseModel):
    """Where a policy plays, and behind which wrappers."""

    game: str | None
    config: dict[str, Any]
    team: str | None
    recipe: Annotated[list[tuple[str, dict[str, Any]]], Field(max_length=16)]
    joint: bool
    deterministic: bool


class _Extras(BaseModel):
    """What version 2 adds. Most are the fields of `Mlp` with these names."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    parts: Annotated[tuple[Part, ...], Field(max_length=256)] = ()
    lstm_layers: Annotated[int, Field(ge=0, le=16)] = 0
    spread: Spread | None = None
    mean_limit: Annotated[float, Field(gt=0)] | None = None
    clipped: bool = True
    exploration_rate: Annotated[float, Field(ge=0, le=1)] | None = None
    uses_masks: bool = False
    # How many layers each stage of a `TeamNetwork` has. The file's own layers are its head.
    stages: dict[str, Annotated[int, Field(ge=1, le=64)]] = {}


_COPIED = [name for name in _Extras.model_fields if name not in ("lstm_layers", "stages")]


class _Header(Description):
    format: Literal["mate_like policy"] = "mate_like policy"
    version: int
    activations: Annotated[list[Literal["none", "relu", "tanh"]], Field(max_length=64)]
    squashed: bool
    network: _Extras = _Extras()


def policy_arrays(description: Description, network: Mlp | TeamNetwork) -> dict[str, Array]:
    """A file's contents, in the oldest version that can hold `network`."""
    stages = dict(network.stages) if isinstance(network, TeamNetwork) else {"head": network}
    mlp = stages.pop("head")
    text = _header_text(description, mlp, {name: len(s.weights) for name, s in stages.items()})
    arrays = {"json": np.frombuffer(text.encode(), np.uint8)}
    layers = {"lstm_": mlp.lstm, "spread_": [mlp.spread_layer] if mlp.spread_layer else []}
    for prefix, stage in [("", mlp), *((f"{name}_", each) for name, each in stages.items())]:
        layers[prefix] = list(zip(stage.weights, stage.biases, strict=True))
    for prefix, pairs in layers.items():
        for depth, pair in enumerate(pairs):
            arrays[f"{prefix}weights_{depth}"], arrays[f"{prefix}bias_{depth}"] = pair
    others = {"log_std": mlp.log_std, "normalization": stages.get("encoder", mlp).normalization}
    return arrays | {name: values for name, values in others.items() if values is not None}


def write_archive(path: str | os.PathLike[str], arrays: Mapping[str, Any]) -> None:
    """Write one file at exactly `path`."""
    if sum(each.nbytes for each in arrays.values()) > MAX_BYTES or len(arrays) > MAX_ARRAYS:
        raise ConfigError(
            f"This policy cannot be saved: the limit is {MAX_BYTES:,} bytes in {MAX_ARRAYS} arrays."
        )
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _header_text(description: Description, mlp: Mlp, stages: dict[str, int]) -> str:
    try:
        copied = {key: getattr(mlp, key) for key in _COPIED}
        extras = _Extras(lstm_layers=len(mlp.lstm), stages=stages, **copied)
        version = 1 if extras == _Extras() else 2
        fields = {"version": version, "activations": mlp.activations, "squashed": mlp.squashed}
        header = _Header.model_validate({**dict(description), **fields, "network": extras})
    except ValidationError as error:
        raise ConfigError(f"This policy cannot be saved: {_briefly(error)}.") from None
    return header.model_dump_json(exclude={"network"} if version == 1 else None)


def read_policy(path: str | os.PathLike[str]) -> tuple[Description, Mlp | TeamNetwork]:
    """What `PolicyAgent.save` wrote. Raises `ConfigError` for anything else."""
    with opened(path) as arrays:
        return policy_from(arrays)


@contextlib.contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[dict[str, Array]]:
    """A file's arrays. Any fault that is found in them becomes a `ConfigError`."""
    content = read_bytes(Path(path), MAX_BYTES)
    try:
        yield _read_archive(content)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise ConfigError(f"{path}: not a saved agent, or damaged: {_briefly(error)}.") from None


def description_text(arrays: Mapping[str, Array]) -> bytes:
    """The JSON among a file's arrays."""
    if "json" not in arrays:
        raise ValueError("PolicyAgent.save did not write it")
    if arrays["json"].nbytes > MAX_JSON_BYTES:
        raise ValueError(f"its description is over the limit of {MAX_JSON_BYTES:,} bytes")
    return arrays["json"].tobytes()


def policy_from(arrays: Mapping[str, Array]) -> tuple[Description, Mlp | TeamNetwork]:
    """The reverse of `policy_arrays`."""
    text = description_text(arrays)
    if (version := _Versioned.model_validate_json(text).version) not in FORMAT_VERSIONS:
        raise ValueError(f"it has format {version}, and this release reads 1 and 2")
    header = _Header.model_validate_json(text)
    weights = {name: values for name, values in arrays.items() if name != "json"}
    return Description.model_validate(dict(header)), _build(header, weights)


def _build(header: _Header, arrays: dict[str, Array]) -> Mlp | TeamNetwork:
    def layers(prefix: str, count: int) -> list[Affine]:
        return [(arrays[f"{prefix}weights_{i}"], arrays[f"{prefix}bias_{i}"]) for i in range(count)]

    if not all(each.dtype == np.float32 and np.isfinite(each).all() for each in arrays.values()):
        raise ValueError("its weights are not all finite float32")
    extras, own = header.network, layers("", len(header.activations))
    if extras.stages:
        stages = {name: layers(f"{name}_", count) for name, count in extras.stages.items()}
        return TeamNetwork(
            {**stages, "head": own},
            arrays.get("normalization"),
            arrays.get("log_std"),
            header.activations[-1:] == ["tanh"],
            extras.uses_masks,
        )
    return Mlp(
        [weights for weights, _ in own],
        [bias for _, bias in own],
        list(header.activations),
        arrays.get("log_std"),
        header.squashed,
        arrays.get("normalization"),
        lstm=layers("lstm_", extras.lstm_layers),
        spread_layer=layers("spread_", 1)[0] if extras.spread else None,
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
        if sum(entry.file_size for entry in entries) > MAX_BYTES or len(entries) > MAX_ARRAYS:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        return {
            e.filename.removesuffix(".npy"): read_array(archive.open(e).read(e.file_size + 1))
            for e in entries
        }
