"""The built-in agents by team and name. Each is imported when it is first used."""

_MODULES = {
    "random": "random",
    "naive": "naive",
    "greedy": "greedy_{}",
    "heuristic": "heuristic_{}",
    "mixture": "mixture",
    "learned": "learned",
    "expert": "expert.{}",
}

AGENTS = {
    team: {
        name: f"{__package__}.{module.format(team)}:{name.title()}{team.title()}Agent"
        for name, module in _MODULES.items()
    }
    for team in ("camera", "target")
}
AGENTS["target"]["waypoint"] = f"{__package__}.waypoint:WaypointTargetAgent"
