"""Scenario files and overrides."""

import json

import pytest

import mate_like as mate
from mate_like.core.config import parse_json

CLEAN = """\
max_episode_steps: 1000
num_cargoes_per_target: 10
reward_type: dense
camera:
  location: [[0, 0]]
  max_sight_range: 1000
target:
  location_random_range: [[-200, 200, -100, 100]]
"""


def load(tmp_path, content, name="scenario.yaml"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return mate.make(config=path).scenario


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("1000", "1e3"),
        CLEAN.replace("1000", '"1000"'),
        CLEAN.replace("dense", "Dense"),
        CLEAN.replace(": 10\n", ": 010\n"),
        CLEAN.replace("[-200, 200, -100, 100]", "{low: [-200, -100], high: [200, 100]}"),
        "---\n# a comment\n" + CLEAN + "obstacle:\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert load(tmp_path, content, "saved.yml") == load(tmp_path, CLEAN)


def test_json_with_a_bom_and_tabs(tmp_path):
    clean = load(tmp_path, CLEAN)
    text = json.dumps(clean.model_dump(), indent="\t")
    assert load(tmp_path, text.encode("utf-8-sig"), "saved.JSON") == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_sight_range", "max_sight_rnage", "camera.max_sight_rnage.*'max_sight_range'"),
        ("num_cargoes_per_target", "num_cargos_per_target", "'num_cargoes_per_target'"),
        ("num_cargoes_per_target: 10\n", "", "'num_cargoes_per_target' is missing"),
        (": 10\n", ": 3\n", "num_cargoes_per_target.*4"),
        (": 10\n", ": 4.5\n", "num_cargoes_per_target"),
        ("range: 1000", "range: .nan", "camera.max_sight_range.*finite"),
        ("range: 1000", "range: yes", "camera.max_sight_range.*number"),
        ("range: 1000", "range: -1", "camera.max_sight_range"),
        ("dense", "thick", "reward_type.*sparse"),
        ("-200, 200", "200, -200", r"location_random_range\[0\].*low end"),
        ("[0, 0]", "[0, 5000]", r"camera.location\[0\]\[1\]"),
        ("camera:", "obstacle: {location: [[1, 1]]}\ncamera:", "exactly one"),
        ("camera:", "reward_type: sparse\ncamera:", "twice"),
        ("camera:", "camera: [", "line"),
        (CLEAN, "", "keys and values"),
        ("dense", "!!python/object/apply:os.getcwd []", "python/object"),
        ("steps: ", "steps:\xa0", "no-break space"),
        (CLEAN, f"```yaml\n{CLEAN}```", "line 1.*code fence"),
        ("dense", "!!bool x", "line 3.*'x' is not a valid bool"),
        ("dense", "!!timestamp x", "line 3.*timestamp"),
        ("dense", '!!int ""', "line 3.*int"),
        ("dense", "!!float [1]", "line 3"),
        ("dense", "2020-13-45", "line 3"),
        ("dense", '"\\UFFFFFFFF"', ""),
        ("dense", "{[1]: 2}", "line 3"),
        pytest.param("dense", "0x" + "f" * 9000, "line 3.*digits", id="long number"),
        (": 10\n", ": 1:30\n", "'1:30'"),
        ("  location:", "\tlocation:", "line 5.*tab"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(mate.ConfigError, match=f"scenario.yaml: .*{cause}") as raised:
        load(tmp_path, CLEAN.replace(old, new))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,\n"b": 2,\n}', "line 2.*trailing comma"),
        ('{"a": [1,\n2, ]}', "line 2.*trailing comma"),
        ('{"a": 1\n// why\n}', "line 2.*comment"),
        ('/* why */ {"a": 1}', "line 1.*comment"),
        ("{\n'a': 1}", "line 2.*single quotes"),
        ("{\n\u201ca\u201d: 1}", "line 2.*curly quotes"),
        ('{"]": 1,\n"b": [1,\n2}', r"line 2.*unclosed bracket.*'\['"),
        ('{"a": [1]\n', "line 1.*unclosed bracket.*'{'"),
        ('{"a": 1\n"b": 2}', "line 2.*missing comma"),
        ('{"a" 1}', "line 1.*missing colon"),
        ("{a: 1}", "line 1.*a needs double quotes"),
        ('{"a": True}', "line 1.*True as true"),
        ('{"a": "b}', "line 1.*unclosed string"),
        (r'{"a": "C:\data"}', "line 1.*backslash"),
        ('{"a": 01}', "line 1.*leading zero"),
        ('{"a": 1}}', "line 1.*extra text"),
        ('{"a": 1, "a": 2}', ".*twice"),
        ("", ".*empty"),
        ("```json\n{}\n```", "line 1.*code fence"),
        ('{"a":\xa01}', "line 1.*no-break space"),
        ('{\n"a": "\xe9"}'.encode("cp1252"), "line 2.*UTF-8"),
        pytest.param("[" * 100_000, ".*limit", id="nesting"),
    ],
)
def test_bad_json_is_named_with_its_line_and_cause(text, cause):
    with pytest.raises(mate.ConfigError, match=f"^--options: {cause}") as raised:
        parse_json(text, "--options")
    assert "\n" not in str(raised.value)


def test_unknown_names_get_the_nearest_right_one():
    with pytest.raises(mate.ConfigError, match="'MATE-4v8-9'"):
        mate.make(config="MATE-4v8-99.yaml")
    with pytest.raises(mate.ConfigError, match="'MATE-MultiCamera-v0'"):
        mate.make("MATE-MultiCameras-v0")
    with pytest.raises(mate.ConfigError, match="'max_episode_steps'"):
        mate.make(max_episode_step=5)


def doubling(line):
    return "a0: &a0 {x: 1}\n" + "".join(line.format(i + 1, i) for i in range(40))


@pytest.mark.parametrize(
    "content",
    [
        doubling("a{0}: &a{0} [*a{1}, *a{1}]\n"),
        doubling("a{0}: &a{0} {{<<: [*a{1}, *a{1}]}}\n"),
        "a: &a [*a]",
        "a: " + "[" * 100_000,
        "#" * 2_000_000,
    ],
    ids=["aliases", "merges", "cycle", "nesting", "size"],
)
def test_files_past_the_limits_are_refused(tmp_path, content):
    with pytest.raises(mate.ConfigError, match="limit"):
        load(tmp_path, content)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(mate.ConfigError, match="2048"):
        mate.make(target={"location": [[0, 0]] * 3000})
    with pytest.raises(mate.ConfigError, match="limit"):
        mate.make_vec("MATE-v0", 10**9)


def test_a_large_scenario_runs():
    anywhere = [[-1000, 1000, -1000, 1000]]
    env = mate.make(
        camera={"location_random_range": anywhere * 150, "radius": 5},
        target={"location_random_range": anywhere * 300},
    )
    env.reset(seed=0)
    assert env.step(env.action_space.sample())[0][1].shape == (300, 27 + 7 * 150 + 36 + 1500)


def test_overrides_merge_key_by_key():
    env = mate.make("MATE-2v4-9-v0", config={"camera": {"radius": 30}}, obstacle={"radius": 10})
    assert (env.num_cameras, env.camera_radius, env.camera_max_sight_range) == (2, 30, 1500)
    env.reset(seed=0)
    assert {obstacle.radius for obstacle in env.obstacles} == {10}
    assert mate.make("MATE-2v4-9-v0").camera_radius == 40


def test_a_mapping_with_targets_replaces_the_ids_scenario():
    config = {"num_cargoes_per_target": 4, "target": {"location": [[0, 0]]}}
    assert mate.make("MATE-4v8-9-v0", config=config).counts == (0, 1, 0)
