"""The `mate-like` command. Each subcommand imports what it needs, so that `--help` is quick."""

import sys
import warnings

import typer

from mate_like.cli.compare import compare
from mate_like.cli.evaluate import evaluate, refuse_repeats, with_default_values
from mate_like.cli.generate import generate
from mate_like.cli.race import draw, race
from mate_like.cli.serve import serve
from mate_like.cli.train import league, train
from mate_like.cli.unity_player import unity_player
from mate_like.core.errors import MateError

app = typer.Typer(
    help="Fast environments for teams of agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(train)
app.command()(league)
app.command()(compare)
app.command()(evaluate)
app.command()(race)
app.command()(draw)
app.command()(serve)
app.command()(generate)
app.command(
    context_settings={
        "ignore_unknown_options": True,
        "allow_extra_args": True,
        "help_option_names": ["--help"],
    }
)(unity_player)


def main() -> None:
    sys.path.append("")  # `module:Class` may name a file in the current folder
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        refuse_repeats(sys.argv[1:])
        app(with_default_values(sys.argv[1:]), prog_name="mate-like")
    except MateError as error:
        sys.exit(f"error: {error}")
