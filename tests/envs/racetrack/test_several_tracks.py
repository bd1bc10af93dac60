"""Lists of tracks, the choice of observation, and what cameras see."""

import copy

import numpy as np
import pytest
from helpers import assert_same, rollout, sampled
from race_helpers import SAC, STRAIGHT, recorded
from stable_baselines3 import PPO

import mate_like as mate
from mate_like.envs.racetrack.tracks import built_in
from mate_like.rpc.specs import decode_game, encode_game

ID = "Racetrack-v0"
TRACKS = ["oval", STRAIGHT, "hairpins"]


@pytest.mark.parametrize("more", [{}, {"model_metadata": SAC, "num_obstacles": 3}])
def test_an_episode_is_that_of_its_track_alone(make_vec, more):
    envs = make_vec(ID, 12, track=TRACKS, autoreset_mode="Disabled", **more)
    actions = sampled(envs.action_space, 30)
    history = rollout(envs, actions, seed=0)
    drawn = history[0][1]["track"]
    assert {*drawn} == {0, 1, 2}
    assert_same(history[-1][4]["track"], drawn)
    for place, track in enumerate(TRACKS):
        alone = mate.make_vec(ID, 12, track=track, autoreset_mode="Disabled", **more)
        for ours, theirs in zip(history, rollout(alone, actions, seed=0), strict=True):
            assert_same(ours[0][drawn == place], theirs[0][drawn == place])
        assert (envs.track_length[drawn == place] == alone.track_length).all()


def test_a_reward_function_and_a_picture_have_the_episodes_track():
    env, calls = recorded(track=TRACKS, render_mode="rgb_array")
    for place, track in enumerate(TRACKS):
        alone, own = recorded(track=track, render_mode="rgb_array")
        assert env.reset(seed=1, options={"parameters": {"track": place}})[1]["track"] == place
        alone.reset(seed=1)
        env.step([0, 0]), alone.step([0, 0])
        assert calls[-1] == own[-1]
        assert_same(env.render(), alone.render())


def test_each_track_is_as_likely_and_is_checked():
    result = mate.evaluate(ID, episodes=600, track=TRACKS, max_episode_steps=1)
    assert np.bincount(result.episodes["track"]) == pytest.approx([200] * 3, abs=40)
    assert mate.make(ID, track=["oval"]).reset()[1]["track"] == 0
    assert "track" not in mate.make(ID, track=STRAIGHT.tolist()).reset()[1]
    with pytest.raises(mate.ConfigError, match=r"track\[1\]: Several laps"):
        mate.make(ID, track=TRACKS, laps=2)
    with pytest.raises(mate.ConfigError, match=r"track\[1\]: a track has"):
        mate.make(ID, track=["oval", STRAIGHT[:, :3]])
    with pytest.raises(mate.ConfigError, match="at most 256 tracks"):
        mate.make(ID, track=["oval"] * 10**5)


def test_tracks_are_found_by_name(tmp_path):
    np.save(tmp_path / "Long_Run.npy", STRAIGHT)
    np.save(tmp_path / "oval.npy", built_in("kidney"))
    env = mate.make(
        ID, track=["Long_Run", "long_run.npy", "oval", "hairpins"], track_folder=tmp_path
    )
    assert_same(env.track, [STRAIGHT, STRAIGHT, built_in("kidney"), built_in("hairpins")])
    with pytest.raises(mate.ConfigError, match="Did you mean 'Long_Run'"):
        mate.make(ID, track="LongRun", track_folder=tmp_path)


def test_features_keep_the_metadatas_actions_and_car(make):
    env, with_camera = (
        make(ID, model_metadata=SAC, observation="features"),
        make(ID, model_metadata=SAC),
    )
    assert (env.observation_space.shape, env.action_space) == ((24,), with_camera.action_space)
    actions = sampled(env.action_space, 20)
    rollout(env, actions), rollout(with_camera, actions)
    assert_same(env.state(), with_camera.state())
    with pytest.raises(mate.ConfigError, match="needs model_metadata"):
        make(ID, observation="sensors")


def test_a_policy_of_features_drives_alike_among_cameras(tmp_path):
    model = PPO("MlpPolicy", mate.make_sb3(ID, model_metadata=SAC, observation="features"), seed=0)
    mate.PolicyAgent(model).save(tmp_path / "car.agent")
    results = [
        mate.evaluate(
            ID,
            {"racer": tmp_path / "car.agent"},
            3,
            model_metadata=SAC,
            observation=kind,
            max_episode_steps=40,
        )
        for kind in ("features", "sensors")
    ]
    assert_same(*(each.episodes["racer_return"] for each in results))


def test_colours_and_light_change_only_their_own_pixels(make):
    env = make(ID, model_metadata=SAC, object_positions=[(0.06, 1)])
    usual, _ = env.reset(seed=0)
    changed = {}
    for surface in "road", "ground", "obstacle":
        image, _ = env.reset(seed=0, options={"parameters": {f"{surface}.blue": 1}})
        changed[surface] = (image != usual).any(axis=-1)
        assert image[changed[surface]][:, 2].max() == 255
        assert_same(image[..., :2], usual[..., :2])
    assert sum(changed.values()).max() == 1
    dim, _ = env.reset(seed=0, options={"parameters": {"light.brightness": 0.5, "light.red": 0}})
    assert dim == pytest.approx(usual * [0, 0.5, 0.5], abs=0.5)
    assert_same(env.reset(seed=0)[0], usual)


@pytest.mark.parametrize("sensor", ["FRONT_FACING_CAMERA", "STEREO_CAMERAS"])
def test_each_world_draws_its_own_looks(make_vec, sensor):
    options = {"model_metadata": SAC | {"sensor": [sensor]}, "randomize": mate.VISUAL_RANDOMIZATION}
    images, _ = make_vec(ID, 4, **options).reset(seed=0)
    assert len({image.tobytes() for image in images}) == 4
    alone = mate.make(ID, **options)
    assert_same(alone.reset(seed=2)[0], images[2])
    assert_same(copy.deepcopy(alone).step([0, 1])[0], alone.step([0, 1])[0])
    with pytest.raises(mate.ConfigError, match="what cameras see"):
        mate.make(ID, observation="features", **options)


def test_the_released_game_is_unchanged_on_the_wire():
    game = encode_game(mate.make(ID, model_metadata=SAC).game)
    assert len(game.optional_parameters) == len(mate.VISUAL_RANDOMIZATION)
    game.ClearField("optional_parameters")
    spec = decode_game(game)
    assert (len(spec.parameters), [*spec.info]) == (12, ["mean_progress", "finish_rate"])
    assert "observation" not in spec.config
