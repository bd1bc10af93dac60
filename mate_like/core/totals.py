"""Several steps as one: rewards add up, and each entry of `info` follows its declared summary."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.frame import Frame
from mate_like.core.view import View


def add_up(total: Frame, frame: Frame, view: View, live: Array | None = None) -> Frame:
    """`frame`, with what `total` has earned added. Only `live` worlds count towards means."""
    infos = [(total.info, frame.info)]
    for team in view.teams:
        before, part = total.teams[team.index], frame.teams[team.index]
        part.reward = before.reward + part.reward
        infos.append((before.info, part.info))
    for so_far, info in infos:
        for name, values in info.items():
            if view.summaries.get(name, "last") != "last":
                counted = values if live is None else (values.T * live).T
                info[name] = np.add(so_far[name], counted, dtype=float)
    return frame


def average(frame: Frame, count: int | Array, view: View) -> Frame:
    for info in (frame.info, *(frame.teams[team.index].info for team in view.teams)):
        for name, values in info.items():
            if view.summaries.get(name) == "mean":
                info[name] = (values.T / count).T
    return frame
