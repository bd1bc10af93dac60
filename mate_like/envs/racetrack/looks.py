"""The colours that a camera sees, and the parameters that change them."""

from collections.abc import Mapping

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.frozen import frozen
from mate_like.core.spec import Parameter

GRASS, ROAD, BORDER, DASH, SKY, BOX, CAR = range(7)  # BOX and CAR have a darker twin 2 further on
COLOURS = np.array(
    [
        (38, 132, 86),
        (48, 52, 60),
        (240, 240, 240),
        (250, 190, 50),
        (176, 206, 232),
        (196, 150, 96),
        (70, 96, 200),
        (150, 112, 70),
        (48, 66, 146),
    ],
    np.uint8,
)
_CHANNELS = "red", "green", "blue"
_SURFACES = {"road": [ROAD], "ground": [GRASS], "obstacle": [BOX, BOX + 2], "car": [CAR, CAR + 2]}

PARAMETERS = {"light.brightness": Parameter(1.0, 0.0, 2.0, optional=True)}
PARAMETERS |= {f"light.{name}": Parameter(1.0, 0.0, 1.0, optional=True) for name in _CHANNELS}
PARAMETERS |= {
    f"{surface}.{name}": Parameter(COLOURS.item(colours[0], channel) / 255, 0.0, 1.0, optional=True)
    for surface, colours in _SURFACES.items()
    for channel, name in enumerate(_CHANNELS)
}

VISUAL_RANDOMIZATION: Mapping[str, tuple[float, float]] = frozen(
    {name: (0.5, 1.5) if name == "light.brightness" else (0.0, 1.0) for name in PARAMETERS}
    | {f"light.{name}": (0.5, 1.0) for name in _CHANNELS}
)
"""For `randomize`: any colour of road, ground and objects, in a light that still shows them."""


def palettes(parameters: Mapping[str, Array], count: int, grey: bool) -> Array:
    """`(count, colours, channels)` bytes, for episodes with these parameters."""

    def change(name: str) -> Array:
        default = PARAMETERS[name].default
        return np.reshape(parameters.get(name, default) / default, (-1, 1))

    colours = np.tile(COLOURS.astype(float), (count, 1, 1))
    if parameters.keys() & PARAMETERS.keys():
        for channel, name in enumerate(_CHANNELS):
            colours[:, :, channel] *= change("light.brightness") * change(f"light.{name}")
            for surface, own in _SURFACES.items():
                colours[:, own, channel] *= change(f"{surface}.{name}")
    colours = colours.clip(max=255)
    if grey:
        colours = (colours * (0.299, 0.587, 0.114)).sum(axis=-1, keepdims=True)
    return colours.round().astype(np.uint8)
