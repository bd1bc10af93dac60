"""Our names for the options that users know from ML-Agents, or from our other games."""

from collections.abc import Iterable

from mate_like.core.errors import ConfigError, did_you_mean

_ADVICE = {
    "worker_id base_port": "Give port=, or leave it out for a free one. Build i takes port + i.",
    "timeout_wait": "Give timeout=.",
    "env_path env_name env environment_filename": "Give file_name=.",
    "env_args": "Give additional_args=.",
    "side_channels": "Give engine= and parameters=, and use send_bytes and receive_bytes.",
    "time_scale quality_level target_frame_rate capture_frame_rate": (
        "Give it in engine=, as in engine={'time_scale': 20}."
    ),
    "width height resolution": "Give engine={'resolution': (width, height)}.",
    "randomize environment_parameters reset_parameters": "Give parameters=.",
    "uint8_visual": "Give byte_images=.",
    "flatten_branched": "Add mate.DiscreteAction to the wrappers.",
    "allow_multiple_obs": "Several sensors always make a Dict.",
    "action_space_seed": "Call env.action_space.seed.",
    "max_episode_steps max_cycles": "The scene sets it, as each agent's Max Step.",
    "done_condition": "Each agent has episodes of its own.",
    "config simulator threads": "A build is its own simulator, with its own scenario.",
}


def refuse(unknown: Iterable[str], known: Iterable[str]) -> None:
    """Raise `ConfigError` for the first of the `unknown` options, if there is one."""
    for name in unknown:
        advice = [text for names, text in _ADVICE.items() if name in names.split()]
        hint = advice[0] if advice else did_you_mean(name, known)
        raise ConfigError(f"Unity-v0 has no option '{name[:80]}'. {hint}")
