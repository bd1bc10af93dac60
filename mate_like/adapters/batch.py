"""What every adapter does with a batch: step it, and restart the worlds that ended."""

from typing import Any

from mate_like.core.arrays import Array
from mate_like.core.frame import Frame
from mate_like.core.layer import Layer, Restart
from mate_like.core.simulator import Wanted
from mate_like.wrappers.base import Env, as_layer


class Batch:
    def __init__(self, env: Env, wanted: Wanted = frozenset()) -> None:
        self.top: Layer = as_layer(env)
        self.core, self.wanted = self.top.core, wanted

    def reset(self, seed: Any = None, options: dict[str, Any] | None = None) -> Frame:
        return self.top.begin(self.core.request(seed, options), self.wanted)

    def restart(self, worlds: Array) -> Frame:
        return self.top.begin(Restart(worlds), self.wanted)

    def step(self, action: Any) -> Frame:
        top = self.top
        if top not in self.core.served:
            top.check_started()
            self.core.serve(top, self.wanted, only=False)
        return top.advance(top.presenter.read(action))
