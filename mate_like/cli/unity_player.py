"""`mate-like unity-player`."""

from typing import Annotated

import typer

from mate_like.cli.flags import with_flags, with_wrappers


def unity_player(
    id: Annotated[str, typer.Argument(help="The environment.")],
    mlagents_port: Annotated[
        int, typer.Option(min=1, max=65535, help="Where the trainer listens.")
    ] = 5004,
    config: Annotated[str | None, typer.Option(help="A preset's name or a scenario file.")] = None,
    options: Annotated[str, typer.Option(help="Options of mate.make, as a JSON object.")] = "{}",
    image: Annotated[
        int | None, typer.Option(metavar="SIZE", help="Observe the tracking game as images.")
    ] = None,
    stack: Annotated[int, typer.Option(min=1, help="How many observations to stack.")] = 1,
    groups: Annotated[
        bool, typer.Option(help="Teams are groups, for POCA; without, rewards are each agent's.")
    ] = True,
) -> None:
    """Dial an ML-Agents trainer as a Unity build would. Unity's other flags are ignored."""
    import mate_like as mate
    from mate_like.building import build_env, find_spec
    from mate_like.stack.bridge import as_layer
    from mate_like.unity.player import play

    wrappers = []
    if image is not None:
        wrappers.append(mate.WrapperSpec(mate.ImageObservation, image))
    if stack > 1:
        wrappers.append(mate.WrapperSpec(mate.StackObservations, stack))
    wrappers.append(mate.WrapperSpec(mate.RescaledAction, only_boxes=True))
    given = with_wrappers(with_flags(options, {"config": config}), wrappers)
    arguments = find_spec(id, given).kwargs
    build_env(**arguments).close()  # a mistake should show before the trainer is dialled
    play(lambda worlds: as_layer(build_env(num_worlds=worlds, **arguments)), mlagents_port, groups)
