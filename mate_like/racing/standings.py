"""The result of a race."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import mate_like as mate

COLUMNS = "wins", "finished", "lap time", "best lap", "off track", "crashes"


@dataclass(frozen=True)
class Standings:
    """What `race` has found. As text, it is the lap table.

    Attributes:
        results: Each agent's heats by its name, the winner first. They have its `lap_time` and
            `best_lap` in seconds, its `laps`, `off_tracks` and `crashes`, whether it `finished`,
            its place on the `grid` from 0, and `won`, which a dead heat shares out.
        winner: Who has won the most heats or, of those, has the shortest laps. It is None after a
            dead heat, or if nobody has finished a lap.
        tracks: The tracks' names, if there are several. A heat's `track` is its place in this list.
    """

    results: dict[str, mate.Evaluation]
    winner: str | None
    tracks: Sequence[str] = ()

    @classmethod
    def of(cls, results: dict[str, mate.Evaluation], tracks: Sequence[str] = ()) -> "Standings":
        """Rank these agents."""
        ranks = {
            name: (
                round(-each.mean("won"), 9),
                round(np.nan_to_num(each.mean("lap_time"), nan=1e18), 9),
            )
            for name, each in results.items()
        }
        first, *others = sorted(results, key=ranks.__getitem__)
        is_tie = any(ranks[other] == ranks[first] for other in others)
        has_lapped = any(each.episodes["laps"].any() for each in results.values())
        winner = first if has_lapped and not is_tie else None
        return cls({name: results[name] for name in (first, *others)}, winner, tracks)

    def figures(self, name: str, track: int | None = None) -> dict[str, float]:
        """An agent's totals over all heats or those on one track, with its mean and best lap."""
        own = self.results[name]
        if track is not None:
            heats = own.episodes["track"] == track
            own = mate.Evaluation({k: v[heats] for k, v in own.episodes.items()}, own.seeds[heats])
        counts = "won", "finished", "off_tracks", "crashes"
        figures = {key: float(own.episodes[key].sum()) for key in counts}
        figures |= {"heats": len(own.seeds), "lap_time": own.mean("lap_time")}
        return figures | {"best_lap": float(np.fmin.reduce(own.episodes["best_lap"]))}

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """The table's labels and cells: a row for each agent, and below it one for each track."""
        for name in self.results:
            yield name, self._cells(self.figures(name))
            for number, track in enumerate(self.tracks):
                yield f"  {track}", self._cells(self.figures(name, number))

    @staticmethod
    def _cells(own: dict[str, float]) -> list[str]:
        times = ("" if math.isnan(own[k]) else f"{own[k]:.2f} s" for k in ("lap_time", "best_lap"))
        counts = (f"{own[key]:.0f}" for key in ("off_tracks", "crashes"))
        return [f"{own['won']:g}", f"{own['finished']:.0f}/{own['heats']}", *times, *counts]

    @property
    def verdict(self) -> str:
        """Who has won, as a sentence."""
        return "There is no winner." if self.winner is None else f"The winner is {self.winner}."

    def __str__(self) -> str:
        rows = [("", [*COLUMNS]), *self.rows()]
        width = max(len(label) for label, _ in rows)
        lines = [name.ljust(width) + "".join(c.rjust(11) for c in cells) for name, cells in rows]
        return "\n".join([*lines, self.verdict])
