"""A stand-in for a Unity build that plays small scenes, and keeps a ledger of what happens."""

import io
import json
import struct
import sys
from dataclasses import dataclass

import grpc
import numpy as np
from PIL import Image

from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.protocol import CAPABILITIES, CARRY_ON, METHOD, SERVICE

LAST_STEP = 200  # after it nothing is earned and nobody ends, so that totals can be compared


@dataclass
class Agent:
    """It earns 1 for the right choice, and 1/8 in any case."""

    id: int
    team: str = "A"
    period: int = 1
    offset: int = 0
    lengths: tuple = (1, 9)
    lives: float = np.inf
    unpaid: float = 0.0
    total: float = 0.0
    decisions: int = 0
    left: int = 0
    right: int = 0
    forbidden: int = 0


def cast(scene):
    return {
        "turns": [Agent(1, period=2), Agent(2, period=2, offset=1)],
        "teams": [Agent(1, period=2), Agent(2, "B", period=2, offset=1)],
        "staggered": [Agent(id, period=5, offset=id) for id in range(4)],
        "unlike": [Agent(1, lengths=(2, 2)), Agent(2, lengths=(20, 20))],
        "immortal": [Agent(1, lengths=(10**9, 10**9))],
        "mortal": [Agent(1), Agent(2, "B", lives=2)],
        "sides": [Agent(1, "Ball?team=0"), Agent(2, "Ball?team=1")],
        "mixed": [Agent(id, lengths=(2, 2) if id < 4 else (20, 20)) for id in range(8)],
        "slow": [Agent(1, period=3)],
    }.get(scene, [Agent(1)])


class Scene:
    def __init__(self, name, traits, ledger):
        self.name, self.traits, self.ledger = name, traits, ledger
        self.announced = set()

    def note(self, **entry):
        print(json.dumps(entry), file=self.ledger, flush=True)

    def reset(self):
        self.note(reset=True)
        self.rng, self.step, self.asking = np.random.default_rng(0), -1, {}
        self.agents = [self.begin(agent) for agent in cast(self.name)]

    def begin(self, agent):
        agent.left = int(self.rng.integers(*agent.lengths, endpoint=True))
        agent.total = agent.decisions = 0
        return agent

    def record(self, agent, done):
        agent.right, agent.forbidden = self.rng.permutation(3)[:2].tolist()
        values = pb.Floats(values=np.eye(3)[agent.right]).SerializeToString()
        seen = [pb.Observation(shape=[3], floats=values, name="cue")]
        if "image" in self.traits:
            picture = np.full((36, 40, 3), 100 * agent.right, np.uint8)
            Image.fromarray(picture).save(data := io.BytesIO(), "png")
            seen[: "only" in self.traits] = [
                pb.Observation(shape=[3, 36, 40], png=data.getvalue(), name="eye")
            ]
        reward, agent.unpaid = agent.unpaid, 0.0
        agent.total += reward
        if done:
            self.note(team=agent.team, total=agent.total, decisions=agent.decisions)
        forbidden = np.arange(3) == agent.forbidden if "masks" in self.traits else []
        is_cut = done and agent.decisions == 9
        fields = {"reward": reward, "done": done, "max_step_reached": is_cut}
        return pb.Record(
            id=agent.id, observations=seen, forbidden=[*map(bool, forbidden)], **fields
        )

    def request(self):
        self.step += 1
        is_on, output = self.step <= LAST_STEP or "endless" in self.traits, pb.Output()
        output.step.SetInParent()
        spawns = {"spawning": self.rng.random() < 0.3, "late": self.step in (100, 110)}
        if spawns.get(self.name) and self.step < LAST_STEP - 50:
            self.agents.append(self.begin(Agent(100 + self.step, lives=1)))
        self.asking = {}
        for agent in self.agents.copy():
            records = output.step.records[agent.team].records
            if "strangers" in self.traits and self.step % 17 == 5 and self.step < LAST_STEP - 50:
                stranger = Agent(-self.step * 10 - agent.id, agent.team, unpaid=4.0)
                records.append(self.record(stranger, done=True))
            if agent.left == 0 and is_on:
                records.append(self.record(agent, done=True))
                agent.lives -= 1
                if not self.begin(agent).lives:
                    self.agents.remove(agent)
                    continue
                agent.unpaid = 0.5  # comes with the first decision of its next episode
                agent.unpaid *= self.step < LAST_STEP - 50
            if self.step % agent.period == agent.offset:
                records.append(self.record(agent, done=False))
                self.asking.setdefault(agent.team, []).append(agent)
            if records and agent.team not in self.announced:
                self.announced.add(agent.team)
                spec = pb.ActionSpec(num_branches=1, branch_sizes=[3])
                spec.num_continuous = int("hybrid" in self.traits)
                output.hello.behaviors.add(name=agent.team, action_spec=spec)
        return output

    def obey(self, answer):
        if answer.side_channel:  # ends with a parameter's kind, 0 for a constant, and its value
            self.note(parameter=struct.unpack("<if", answer.side_channel[-8:]))
        if answer.command == pb.RESET:
            return self.reset()
        for team, agents in self.asking.items():
            actions = pb.Actions.FromString(answer.actions[team]).actions
            for agent, action in zip(agents, actions, strict=True):
                (choice,) = action.discrete
                if "masks" in self.traits and choice == agent.forbidden:
                    self.note(forbidden=True)
                agent.unpaid += (choice == agent.right) + 1 / 8
                agent.decisions, agent.left = agent.decisions + 1, max(agent.left - 1, 0)
        return None


def main(ledger, name, *traits):
    port = traits[traits.index("--mlagents-port") + 1]
    with (
        grpc.insecure_channel(f"localhost:{port}") as channel,
        open(f"{ledger}-{port}", "w") as file,
    ):
        call = channel.unary_unary(f"/{SERVICE}/{METHOD}")

        def exchange(output=None):
            message = pb.Envelope(header=CARRY_ON, output=output).SerializeToString()
            return pb.Envelope.FromString(call(message))

        versions = ("1.0.0", "1.1.0-preview") if "old" in traits else ("1.5.0", "3.0.0")
        hello = pb.Hello(capabilities=CAPABILITIES)
        hello.communication_version, hello.package_version = versions
        exchange(pb.Output(hello=hello))
        scene, answer = Scene(name, traits, file), exchange()
        while answer.header == CARRY_ON:
            scene.obey(answer.input.step)
            answer = exchange(scene.request())


if __name__ == "__main__":
    main(*sys.argv[1:])
