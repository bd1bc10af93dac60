"""Runs notebooks and stores their outputs in them, small and free of this machine's traces."""

import argparse
import base64
import io
import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image, ImageSequence

LARGEST = 500_000  # bytes in one notebook's file
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def run(notebook):
    with tempfile.TemporaryDirectory() as folder:  # for the files that it writes
        resources = {"metadata": {"path": folder}}
        client = NotebookClient(
            notebook, resources=resources, record_timing=False, coalesce_streams=True
        )
        client.execute()


def tidy(notebook):
    """Keep only what the cells meant to show. Warnings go to the terminal instead."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                print(output.text, file=sys.stderr)
                cell.outputs.remove(output)


def encode(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def frames_of(gif):
    animation = Image.open(io.BytesIO(base64.b64decode(gif)))
    return [frame.convert("RGB") for frame in ImageSequence.Iterator(animation)]


def fit_animations(notebook):
    """Cut the ends off the animations until the file is small enough.

    Each also gets a still picture, for viewers that show no GIF.
    """
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    animations = [output.data for output in outputs if "image/gif" in output.get("data", {})]
    films = [frames_of(data["image/gif"]) for data in animations]
    for data, frames in zip(animations, films, strict=True):
        still = frames[len(frames) // 2].quantize(256, dither=Image.Dither.NONE)
        data["image/png"] = encode(still, "PNG", optimize=True)

    while len(nbformat.writes(notebook).encode()) >= LARGEST:
        if all(len(frames) == 1 for frames in films):
            raise SystemExit(f"The outputs do not fit in {LARGEST} bytes.")
        films = [frames[: max(1, len(frames) * 9 // 10)] for frames in films]
        for data, (first, *others) in zip(animations, films, strict=True):
            timing = {"duration": first.info["duration"], "loop": 0}
            data["image/gif"] = encode(first, "GIF", save_all=True, append_images=others, **timing)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    os.environ.pop("QUICK", None)
    for path in parser.parse_args().paths:
        notebook = nbformat.read(path, as_version=4)
        run(notebook)
        tidy(notebook)
        fit_animations(notebook)
        nbformat.write(notebook, path)
        print(f"{path}: {path.stat().st_size // 1000} kB", flush=True)


if __name__ == "__main__":
    main()
