"""A policy in one file: a NumPy archive of arrays, one of which holds JSON. Nothing is pickled."""

import io
import os
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from mate_like.agents.mlp import Mlp
from mate_like.core.arrays import Array
from mate_like.core.config import read_array, read_bytes
from mate_like.core.errors import ConfigError

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20


class Description(BaseModel):
    format: Literal["mate_like policy"] = "mate_like policy"
    version: int = FORMAT_VERSION
    game: str | None
    config: dict[str, Any]
    team: str | None
    recipe: Annotated[list[tuple[str, dict[str, Any]]], Field(max_length=16)]
    joint: bool
    deterministic: bool
    activations: Annotated[list[Literal["none", "relu", "tanh"]], Field(max_length=64)]
    squashed: bool


def write_policy(path: str | os.PathLike[str], description: Description, mlp: Mlp) -> None:
    arrays: dict[str, Any] = {
        "json": np.frombuffer(description.model_dump_json().encode(), np.uint8)
    }
    for depth, layer in enumerate(zip(mlp.weights, mlp.biases, strict=True)):
        arrays[f"weights_{depth}"], arrays[f"bias_{depth}"] = layer
    for name in ("log_std", "normalization"):
        if getattr(mlp, name) is not None:
            arrays[name] = getattr(mlp, name)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # an old file stays until then
        np.savez_compressed(Path(folder, "draft.npz"), **arrays)
        Path(folder, "draft.npz").replace(path)


def read_policy(path: str | os.PathLike[str]) -> tuple[Description, Mlp]:
    content = read_bytes(Path(path), MAX_BYTES)
    try:
        arrays = _read_archive(content)
        if "json" not in arrays:
            raise ValueError("PolicyAgent.save did not write it")
        text = arrays.pop("json").tobytes()
        if (version := _Versioned.model_validate_json(text).version) != FORMAT_VERSION:
            raise ValueError(f"it has format {version}, and this release reads {FORMAT_VERSION}")
        description = Description.model_validate_json(text)
        if not all(
            each.dtype == np.float32 and np.isfinite(each).all() for each in arrays.values()
        ):
            raise ValueError("its weights are not all finite float32")
        depths = range(len(description.activations))
        weights, biases = ([arrays[f"{name}_{i}"] for i in depths] for name in ("weights", "bias"))
        extras = arrays.get("log_std"), description.squashed, arrays.get("normalization")
        return description, Mlp(weights, biases, list(description.activations), *extras)
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:200]
        raise ConfigError(f"{path}: not a saved agent, or damaged: {cause}.") from None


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
