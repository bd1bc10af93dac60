"""Finds a scene's behaviors and counts their agents, which the protocol does not announce."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.build import Build, Talk

_QUIET_STEPS, _MOST_STEPS = 64, 512
_ARRIVAL_STEPS = 16  # within which agents that take turns have all been heard of


class Population:
    """One behavior's agents in one build."""

    def __init__(self) -> None:
        self.alive: set[int] = set()
        self.known: set[int] = set()
        self.peak = 1
        self.at_arrivals: set[int] = set()  # how many there were, whenever one came late

    def count(self, records: Sequence[pb.Record], step: int) -> bool:
        """Take in a request. Returns whether there are more agents than ever."""
        deciding = {record.id for record in records if not record.done}
        self.alive = self.alive - {record.id for record in records if record.done} | deciding
        before, self.peak = self.peak, max(self.peak, len(self.alive))
        if step > _ARRIVAL_STEPS and not deciding <= self.known:
            self.at_arrivals |= {len(self.alive), before}
        is_first, self.known = not self.known, self.known | deciding
        return is_first or self.peak > before

    @property
    def slots(self) -> int:
        """Twice the most agents, if they come and go, since there may be more later."""
        return self.peak * (2 if len(self.at_arrivals) > 1 else 1)


Census: TypeAlias = dict[str, Population]


def take_census(builds: Sequence[Build], steps: int | None) -> Census:
    """Reset the builds, and play `steps` idle steps. With None, go on until nothing is new."""
    counts: list[Census] = [defaultdict(Population) for _ in builds]
    step, last = 0, steps or 0
    while step <= last:
        for build in builds if step else ():  # all are at work before any is waited for
            with Talk(builds, build):
                build.answer(pb.STEP)
        for build, own in zip(builds, counts, strict=True):
            with Talk(builds, build):
                if step:
                    build.listen()
                else:
                    build.reset()
            news = [own[name].count(records, step) for name, records in build.request.items()]
            if steps is None and any(news):
                last = min(step + _QUIET_STEPS, _MOST_STEPS)
        step += 1
    for build in builds if last else ():
        build.statistics.clear()  # they are about episodes that the user never sees
    return {
        name: max((own[name] for own in counts if name in own), key=lambda each: each.slots)
        for name in {name for own in counts for name in own}
    }
