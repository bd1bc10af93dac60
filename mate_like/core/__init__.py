"""The `Simulator` contract: specs, frames, errors, and reading what users give."""
