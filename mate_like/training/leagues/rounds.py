"""The rounds of a league: responses, and then their payoffs."""

import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np

import mate_like as mate
from mate_like.core.files import replacing
from mate_like.training import runs
from mate_like.training.api import train
from mate_like.training.leagues.folder import STATE, League, LeagueSettings
from mate_like.training.leagues.payoffs import exploitability


class Rounds:
    """Plays the rounds that are left. `league.json` changes only when one is complete."""

    def __init__(self, folder: Path, asked: dict[str, Any], progress: Any) -> None:
        self.folder, self.asked, self.progress = folder, asked, progress
        self.league = League(folder)
        self.settings = LeagueSettings(**self.league.state["league"])
        self.spent = self.league.state["spent"]
        self.started = time.perf_counter() - self.spent["seconds"]
        self.overhead = 0.0  # the seconds of the last round that did not go into training

    def play(self) -> League:
        league = self.league
        self._complete_table()
        self._save()
        while (number := len(league.exploitability) + 1) <= self.settings.rounds:
            began, before = time.perf_counter(), league.weights()
            budget = self._budget(number)
            trained = [self._respond(team, number, budget) for team in league.teams]
            for team in league.teams:
                league.members[team].append(f"round-{number}")
            self._complete_table()
            league.exploitability.append(exploitability(league.payoffs, *before.values()))
            self.spent["steps"] += sum(run.status["steps"] for run in trained)
            training = sum(run.status["seconds"] for run in trained)
            self.overhead = max(time.perf_counter() - began - training, 0.0)
            self._save()
        return League(self.folder)

    def _budget(self, number: int) -> dict[str, float]:
        """For each of this round's responses, an even share of what is left."""
        left, budget = self.settings.rounds - number + 1, {}
        if self.settings.seconds:
            share = (self.settings.seconds - (time.perf_counter() - self.started)) / left
            least = self.settings.seconds / self.settings.rounds / 4
            budget["seconds"] = max(share - self.overhead, least) / 2
        if self.settings.steps:
            budget["steps"] = max((self.settings.steps - self.spent["steps"]) // (2 * left), 1)
        return budget

    def _respond(self, team: str, number: int, budget: dict[str, Any]) -> runs.Run:
        league, folder = self.league, self.folder / f"round-{number}" / team
        other = league.teams[1 - league.teams.index(team)]

        def report(share: float, _: object) -> None:
            done = number - 1 + (league.teams.index(team) + share) / 2
            latest = {"exploitability": league.exploitability[-1]} if number > 1 else {}
            if self.progress is not None:
                self.progress(done / self.settings.rounds, {"round": number, **latest})

        seed = np.random.default_rng([self.settings.seed, number, *team.encode()]).integers(2**62)
        opponent = folder.with_name(f"earlier-{other}.agent")
        if not opponent.exists():
            league.save_mixture(other, opponent)
        own = {"team": team, "seed": int(seed), "opponent": opponent}
        if number > 1:
            own["warm_start"] = self.folder / f"round-{number - 1}" / team
        is_begun = (folder / runs.SETTINGS).exists()
        if folder.exists() and not is_begun:  # it was killed before it had trained
            shutil.rmtree(folder)
        asked = self.asked | own | ({} if is_begun else budget)
        return train(settings=asked, out=folder, resume=is_begun, progress=report)

    def _complete_table(self) -> None:
        """Play the pairs that have not met yet, all on the same episodes."""
        league, (first, second) = self.league, self.league.teams
        table = np.full([len(league.members[team]) for team in league.teams], np.nan)
        for place, value in np.ndenumerate(league.payoffs):
            table[place] = value
        status = {**league.state, "game": {**league.state["game"], "teams": [first]}}
        match = runs.match_for({**self.asked, "team": first}, status, None, {})
        for row, column in np.argwhere(np.isnan(table)):
            agents = {first: league.player(first, row), second: league.player(second, column)}
            match |= {"agents": agents, "threads": self.asked.get("threads")}
            result = mate.evaluate(
                **match, episodes=self.settings.episodes, seed=self.settings.seed
            )
            table[row, column] = _payoff(result, first, second)
        league.payoffs = table

    def _save(self) -> None:
        from mate_like.training.plots import league_figure

        league, (first, second) = self.league, self.league.teams
        self.spent["seconds"] = time.perf_counter() - self.started
        runs.write_json(self.folder / STATE, league.state | {"payoffs": league.payoffs.tolist()})
        for team in league.teams:
            league.save_mixture(team, self.folder / f"{team}.agent")
        rows = [
            {f"{first} \\ {second}": name, **dict(zip(league.members[second], row, strict=True))}
            for name, row in zip(league.members[first], league.payoffs.tolist(), strict=True)
        ]
        runs.write_table(self.folder / "payoffs.csv", rows)
        by_round = enumerate(league.exploitability, 1)
        rounds = [{"round": number, "exploitability": value} for number, value in by_round]
        runs.write_table(self.folder / "exploitability.csv", rounds)
        with replacing(self.folder / "league.png") as draft:
            league_figure(league.members, league.payoffs, league.exploitability).savefig(draft)


def _payoff(result: mate.Evaluation, first: str, second: str) -> float:
    """The second team's normalised return if the game has one, and otherwise half of its lead."""
    if (name := f"normalized_{second}_return") in result.episodes:
        return float(result.mean(name))
    return float(result.mean(f"{second}_return") - result.mean(f"{first}_return")) / 2
