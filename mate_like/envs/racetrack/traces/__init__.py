"""DeepRacer's traces: writing them, reading them and drawing them."""
