"""Users' arguments as data."""

import json
from pathlib import Path

import numpy as np
import pytest

from mate_like import ConfigError
from mate_like.core.arguments import arguments_as_data, arguments_from_data


@pytest.mark.parametrize(
    "value",
    [
        [1, (2.5, None), {"a": ()}],
        {1: "one", (2, 3): ["1e3"], "$tuple": [4]},
        {"$text": "plain"},
        np.arange(6, dtype=np.int16).reshape(2, 3),
        np.zeros((0, 2), np.float32),
        Path("a/b.txt"),
    ],
    ids=str,
)
def test_what_json_would_change_comes_back_as_it_was(value):
    text = json.dumps(arguments_as_data({"x": value}, "arguments"))
    assert repr(arguments_from_data(json.loads(text))) == repr({"x": value})


def test_an_exponent_that_yaml_left_as_text_is_a_number():
    assert arguments_from_data({"x": ["1e-3", "e3"]}) == {"x": [0.001, "e3"]}


def test_what_is_not_data_is_refused_both_ways():
    with pytest.raises(ConfigError, match="must be numbers"):
        arguments_as_data({"x": len}, "arguments")
    with pytest.raises(ConfigError, match="Cannot read the arguments x"):
        arguments_from_data({"x": {"$array": ["int8", [10**9], [1]]}})
