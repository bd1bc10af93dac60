"""Demonstrations, PNGs and side channels."""

import contextlib
import io
import json
import random
import struct
import zlib

import numpy as np
import pytest
from helpers import assert_same, damaged, run_cli
from PIL import Image
from unity_helpers import DEMOS, needs_demos

import mate_like as mate
from mate_like.transport import png
from mate_like.unity import load_demo, side_channels
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.actions import ActionLayout

EXPECTED = json.loads((DEMOS / "EXPECTED.json").read_text()) if DEMOS.is_dir() else {}


@pytest.mark.parametrize("name", EXPECTED)
def test_real_demos_load_with_the_expected_numbers(name):
    demo, expected = load_demo(DEMOS / name), EXPECTED[name]
    deciding = ~(demo.terminated | demo.truncated)
    found = {
        "behavior": demo.behavior,
        "name": demo.name,
        "steps": len(demo.actions),
        "continuous": demo.continuous_actions.shape[1],
        "branches": list(demo.branches),
        "decision_records": deciding.sum(),
        "interrupted": demo.truncated.sum(),
        "masked_entries_in_decisions": (demo.action_masks == 0).sum(),
        "min_id": demo.ids.min(),
    }
    assert found == {key: expected[key] for key in found}
    assert demo.rewards.sum() == pytest.approx(expected["reward_sum"], abs=1e-3)
    sums = zip(
        expected["shapes"],
        expected["decision_obs_sum"],
        expected["decision_obs_weighted_sum"],
        strict=True,
    )
    for values, (shape, total, weighted) in zip(demo.observations, sums, strict=True):
        values = (
            values[deciding].transpose(0, 3, 1, 2)
            if "chw" in name and len(shape) == 3
            else values[deciding]
        )
        assert list(values.shape[1:]) == shape
        flat = values.astype(float).ravel()
        assert (flat.sum(), flat @ (np.arange(len(flat)) % 7)) == pytest.approx(
            (total, weighted), abs=1e-2
        )


@needs_demos
def test_legacy_demos_load():
    balls, old, converted = (
        load_demo(DEMOS / f"{name}.demo")
        for name in (
            "legacy_3dball_2018",
            "legacy_foodcollector_png_api11",
            "foodcollector_png_hwc",
        )
    )
    assert (balls.observations[0].shape, balls.actions.shape) == ((57, 8), (57, 2))
    # Upstream made the second of these from the first, and moved each action up a row.
    assert_same(old.observations[0], converted.observations[0])
    assert (old.action_offset, converted.action_offset) == (1, 0)
    assert_same(old.actions[old.decisions()[1]], converted.actions[converted.decisions()[1]][:-1])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("demos") / "targets.demo"
    arguments = "MATE-1v1-0-v0", "--episodes", 2, "--demo", path, "--demo-team", "target", "--json"
    return path, json.loads(run_cli("evaluate", *arguments).stdout)["episodes"]


def test_a_recorded_demo_pairs_each_observation_with_its_answer(recorded):
    demo, episodes = load_demo(recorded[0]), recorded[1]
    assert (len(demo.rewards), demo.terminated.sum()) == (sum(episodes["length"]) + 2, 2)
    assert demo.rewards.sum() == sum(episodes["target_return"])
    seen, answers = demo.decisions()
    moves = (demo.observations[0][seen + 1] - demo.observations[0][seen])[:, 13:15]
    cosines = (
        (moves * demo.actions[answers]).sum(axis=1)
        / np.linalg.norm(moves, axis=1)
        / np.linalg.norm(demo.actions[answers], axis=1)
    )
    assert np.median(cosines) == pytest.approx(1)


def test_cut_and_damaged_demos_are_refused_or_load(recorded, tmp_path):
    content, rng = recorded[0].read_bytes(), random.Random(0)
    for cut in [0, 5, 33, 40, *rng.sample(range(len(content)), 10)]:
        (tmp_path / "cut.demo").write_bytes(content[:cut])
        with pytest.raises(mate.ConfigError, match=r"cut\.demo: .*cut off"):
            load_demo(tmp_path / "cut.demo")
    samples = [
        path.read_bytes() for path in DEMOS.glob("*.demo") if path.stat().st_size < 70_000
    ] or [content]
    refused = 0
    for _ in range(200):
        (tmp_path / "bad.demo").write_bytes(damaged(rng, rng.choice(samples)))
        try:
            load_demo(tmp_path / "bad.demo")
        except mate.ConfigError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("frames", [1, 2, 3])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pngs_round_trip_and_each_frame_is_encoded_once(channels, frames, monkeypatch):
    film = np.random.default_rng(0).integers(
        256, size=(5, 7, channels * (frames + 1)), dtype=np.uint8
    )
    encoder, calls, encode = png.Encoder(channels, frames), [], png._encode
    monkeypatch.setattr(png, "_encode", lambda frame: calls.append(1) or encode(frame))
    for image in (film[..., :-channels], film[..., channels:]):
        (data,) = encoder.encode(image[None])
        assert_same(png.decode(data, image.shape, encoder.mapping), image)
        if not encoder.needs_mapping:
            assert_same(png.decode(data, image.shape), image)
    assert len(calls) == frames + 1
    assert Image.open(io.BytesIO(data)).mode == "RGB"


def test_mappings_pad_and_average():
    assert png.Encoder(4, 2).mapping == [0, 1, 2, 3, -1, -1, 4, 5, 6, 7, -1, -1]
    assert png.Encoder(1, 2).mapping == [0, 0, 0, 1, 1, 1]
    (data,) = png.Encoder(3).encode(np.array([[[[10, 21, 90]]]], np.uint8))
    assert png.decode(data, (1, 1, 2), [1, 1, 0]).tolist() == [[[90, 15.5]]]
    for mapping in ([0, 2, 2], [0, 1], [0, 1, -2], [0, 1, 1, 1, 1, 1]):
        with pytest.raises(ValueError, match=r"mapping|PNGs"):
            png.decode(data, (1, 1, 2), mapping)


def test_damaged_and_absurd_pngs_are_refused():
    image = np.random.default_rng(0).integers(256, size=(9, 9, 4), dtype=np.uint8)
    rng = random.Random(0)
    (data,) = png.Encoder(4).encode(image[None])
    for _ in range(500):
        if (bad := damaged(rng, data)) != data:
            with pytest.raises(ValueError, match="PNG"):
                png.decode(bad, image.shape)
    for size, shape in [
        ((10**6, 10**6), (10**6, 10**6, 4)),
        ((10**6, 9), image.shape),
        ((9, 900), (900, 9, 4)),
    ]:
        header = b"IHDR" + struct.pack(">II", *size) + data[24:29]
        with pytest.raises(ValueError, match=r"PNG|image data"):
            png.decode(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:], shape)


def test_side_channel_frames_have_the_documented_bytes():
    frame = side_channels.engine_frame("resolution", (84, 64))
    assert frame[:10].hex(" ") == "2c 34 51 e9 7e 4f ea 11 b2 38"
    assert frame[16:] == struct.pack("<4i", 12, 0, 84, 64)
    frame = side_channels.parameter_frame("k", mate.MultiRangeUniform([(0, 1), (4, 5)]), seed=7)
    assert frame[20:] == struct.pack("<ic4i4f", 1, b"k", 1, 7, 2, 4, 0, 1, 4, 5)


def test_side_channels_round_trip_and_refuse_damage():
    samplers = [
        mate.Uniform(2, 2),
        mate.Uniform(1, 3),
        mate.Gaussian(1, 2),
        mate.MultiRangeUniform([(0, 1), (4, 5)]),
    ]
    data = b"".join(side_channels.parameter_frame("key", each, 0) for each in samplers)
    rng = random.Random(0)

    def read(data):
        return [
            side_channels.read_parameter(payload)[1] for _, payload in side_channels.frames(data)
        ]

    assert read(data) == samplers
    survivors = 0
    for _ in range(1000):
        with contextlib.suppress(ValueError):
            survivors += len(read(damaged(rng, data))) >= 0
    assert survivors < 400


@pytest.mark.parametrize("branches", [(), (3,), (2, 300, 20_000)])
@pytest.mark.parametrize("continuous", [0, 2, 40])
def test_protobuf_reads_the_actions_that_numpy_writes(continuous, branches):
    rng = np.random.default_rng(0)
    values = rng.random((5, continuous), np.float32)
    choices = rng.integers(branches or 1, size=(5, len(branches)))
    actions = pb.Actions.FromString(
        ActionLayout(continuous, branches).encode(values, choices, with_old=True)
    ).actions
    assert [list(a.continuous) for a in actions] == values.tolist()
    assert [list(a.discrete) for a in actions] == choices.tolist()
    assert [list(a.old) for a in actions] == np.hstack([values, choices]).tolist()
