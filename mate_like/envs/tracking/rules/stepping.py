"""One step of the game, for a range of worlds."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking.observations.writing import (
    observe_cameras,
    observe_targets,
    publish_agents,
)
from mate_like.envs.tracking.records import X, Y
from mate_like.envs.tracking.rules.cargo import report, settle
from mate_like.envs.tracking.rules.motion import move, turn
from mate_like.envs.tracking.rules.sensing import cameras_look, mark_tracked, targets_look
from mate_like.kernels.jit import kernel

# The parts of a step. Without EVERYWHERE, a world that rests keeps the views that it has.
MOVE, LOOK, SETTLE, WRITE, EVERYWHERE = (1 << bit for bit in range(5))
WHOLE_STEP = MOVE | LOOK | SETTLE | WRITE | EVERYWHERE


@kernel
def play(
    start: int,
    stop: int,
    parts: int,
    chosen: Array,
    camera_actions: Array,
    target_actions: Array,
    num_obstacles: int,
    with_target_sights: int,
    outcomes: Array,
    over: Array,
    camera_observations: Array,
    target_observations: Array,
    worlds: Array,
    all_cameras: Array,
    all_targets: Array,
    all_places: Array,
    all_sights: Array,
    all_public: Array,
) -> None:
    """Step the `chosen` worlds and describe them. Arrays of no rows leave their part out."""
    counts = all_cameras.shape[1], all_targets.shape[1], num_obstacles
    discs = range(counts[1], sum(counts))
    for row in range(start, stop):
        index = chosen[row]
        world, cameras, targets = worlds[index], all_cameras[index], all_targets[index]
        places, sights, public = all_places[index], all_sights[index], all_public[index]

        if parts & MOVE:
            resting = world.terminated or world.truncated or world.is_paused
            world.is_moving, world.is_paused = len(target_actions) > 0 and not resting, False
        if parts & MOVE and world.is_moving:
            world.step += 1
            for camera in range(len(cameras)):
                turn(cameras[camera], camera_actions[row, camera])
            for target in range(len(targets)):
                move(targets[target], target_actions[row, target], places, discs)
                places[X, target], places[Y, target] = targets[target].x, targets[target].y

        if parts & LOOK and (world.is_moving or parts & EVERYWHERE):
            cameras_look(world, counts, cameras, places, sights)
            if with_target_sights:
                targets_look(targets, places, sights)

        if parts & SETTLE:
            mark_tracked(targets, sights)
            reward = 0.0
            if world.is_moving:
                reward = settle(world, targets)
                world.terminated = world.undelivered == 0
                world.truncated = world.step >= world.max_episode_steps and not world.terminated
            report(world, targets, reward, outcomes[row])
            over[row] = world.terminated or world.truncated

        if parts & WRITE:
            publish_agents(public, cameras, targets)
            if len(camera_observations):
                observe_cameras(camera_observations[row], counts, cameras, public, sights)
            if len(target_observations):
                observe_targets(target_observations[row], counts, targets, public, sights)
