"""Builds the same stack of wrappers from either library: they share their names."""


def build_wrappers(mate, stack):
    """`stack` lists `(wrapper, arguments)`. An argument `*_agent` names an agent's class."""

    def value(name, given):
        return agent_class(mate, given)(seed=0) if name.endswith("_agent") else given

    return [
        mate.WrapperSpec(getattr(mate, wrapper), **{k: value(k, v) for k, v in arguments.items()})
        for wrapper, arguments in stack
    ]


def agent_class(mate, name):
    class Fugitive(mate.TargetAgentBase):
        """A typical user's agent: runs from the nearest camera that it sees."""

        def act(self, observation, info=None, deterministic=None):
            self.state, observation, info, _ = self.check_inputs(observation, info)
            cameras, seen = self.get_all_opponent_states(observation)
            away = [self.state - cameras[index] for index in range(len(seen)) if seen[index]]
            if not away:
                return self.np_random.uniform(-self.state.step_size, self.state.step_size, 2)
            return min(away, key=lambda offset: offset.norm).vector

    return Fugitive if name == "Fugitive" else getattr(mate, name)
