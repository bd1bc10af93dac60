"""Image observations, and images over our own protocol."""

import numpy as np
import pytest
from helpers import assert_same, rollout, sampled
from image_player import Noise

import mate_like as mate
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.sensors import SensorWriter


def test_an_image_shows_only_what_the_agent_sees():
    obstacle = {"location": [[0, 600]], "radius": 100}
    env = mate.make(
        "MATE-1v2-0-v0", obstacle=obstacle, wrappers=[mate.WrapperSpec(mate.ImageObservation, 61)]
    )
    env.reset(seed=0)
    state = env.state()
    state[16:19], state[22:24], state[36:38] = (750, 0, 120), (490, 0), (-490, 0)
    (camera,), targets = env.reset(options={"state": state})[0]
    assert np.argwhere(camera[..., 1]).tolist() == [[30, 40]]  # 49 units to a pixel
    assert (camera[30, 30, 0], camera[18, 30, 2], camera[0, 0, 2]) == (255, 255, 128)
    assert (camera[30, 44, 3], camera[30, 46, 3], camera[30, 20, 3]) == (255, 0, 0)
    assert np.argwhere(targets[0, ..., 1]).tolist() == [[30, 30]]
    assert targets[0, 30, 0, 0] == 255


def test_our_own_protocol_can_send_images_as_png(closing):
    mate.register("Noise-v0", Noise)
    remote, local = (
        closing(mate.make_vec("Noise-v0", 2, simulator=where, compress_images=True))
        for where in ("grpc", "local")
    )
    actions = sampled(local.action_space, 3)
    assert_same(rollout(remote, actions), rollout(local, actions))
    assert remote.simulator.shards[0].compressed


def test_images_fall_back_to_floats_with_one_warning():
    space = mate.StackObservations(
        mate.MultiTeamEnv(Noise(Noise.describe({})))
    ).sees1_observation_space
    with pytest.warns(UserWarning, match="as floats") as caught:
        writer = SensorWriter("eye", space, 2, True, pb.Capabilities(concatenated_png=True))
    (observation,) = writer.write(np.full((1, 20, 24, 2), 51, np.uint8))
    assert (len(caught), observation.shape) == (1, [2, 20, 24])
    assert pb.Floats.FromString(observation.floats).values == pytest.approx([0.2] * 960)
