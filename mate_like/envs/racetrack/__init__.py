"""Cars on a track, with the rules, files and reward functions of AWS DeepRacer."""
