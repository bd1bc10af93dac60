"""The start of an episode."""

import math

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.observations.writing import publish_obstacles, write_disc
from mate_like.envs.tracking.records import (
    NOWHERE,
    NUM_WAREHOUSES,
    RADIUS,
    TERRAIN_SIZE,
    TRANSMITTANCE,
    X,
    Y,
)
from mate_like.envs.tracking.rules import cargo
from mate_like.envs.tracking.rules.motion import step_outside
from mate_like.envs.tracking.rules.scattering import scatter
from mate_like.envs.tracking.rules.state import restore
from mate_like.kernels.jit import Record, inline, kernel
from mate_like.kernels.randomness import below, branch, random


@kernel
def begin_episodes(
    start: int,
    stop: int,
    chosen: Array,
    worlds: Array,
    all_cameras: Array,
    all_targets: Array,
    all_obstacles: Array,
    all_places: Array,
    all_public: Array,
    keys: Array,
    all_settings: Array,
    areas: Array,
    fixed: Array,
    states: Array,
) -> None:
    """`areas` and `fixed` are as `scatter` takes them. `states` may have no rows."""
    for row in range(start, stop):
        index, settings = chosen[row], all_settings[row]
        world = worlds[index]
        cameras, targets, obstacles = all_cameras[index], all_targets[index], all_obstacles[index]
        _clear(world, settings, keys[row], len(targets))
        _equip(world, settings, cameras, targets)
        if len(states):
            restore(states[row], world, cameras, targets, obstacles)
        else:
            scatter(world, settings, cameras, targets, obstacles, areas, fixed, all_places[index])
        for obstacle in obstacles:
            obstacle.transmittance = settings.obstacle_transmittance
        map_out(all_places[index], cameras, targets, obstacles)
        if not len(states):
            _hand_out_cargo(world, settings, targets)
        publish_obstacles(all_public[index], cameras, obstacles)


@inline
def _clear(world: Record, settings: Record, key: np.uint64, num_targets: int) -> None:
    world.rng, world.sight_key = branch(key, 0), branch(key, 1)
    world.step = world.delivered = 0
    world.sparse_return = world.episode_return = 0.0
    world.terminated = world.truncated = False
    world.max_episode_steps = settings.max_episode_steps
    world.transmittance = settings.obstacle_transmittance
    world.sparse = settings.sparse
    world.undelivered = settings.num_cargoes_per_target * num_targets
    world.unit_freight = math.ceil(2 * TERRAIN_SIZE / settings.target_step_size)
    world.unit_bounty = math.ceil(world.unit_freight * settings.bounty_factor)
    world.best_return = (world.unit_freight + world.unit_bounty) * world.undelivered


@inline
def _equip(world: Record, settings: Record, cameras: Array, targets: Array) -> None:
    for camera in cameras:
        camera.radius = settings.camera_radius
        camera.min_viewing_angle = settings.camera_min_viewing_angle
        camera.max_sight_range = settings.camera_max_sight_range
        camera.rotation_step = settings.camera_rotation_step
        camera.zooming_step = settings.camera_zooming_step
    large = int(len(targets) * settings.high_capacity_target_split)
    for index, target in enumerate(targets):
        share = random(world) if settings.shuffle_entities else 0.0
        target.capacity = 2 if share * (len(targets) - index) < large else 1
        large -= target.capacity - 1
        target.step_size = settings.target_step_size / target.capacity
        target.sight_range = settings.target_sight_range
        target.empty_bits[:] = False
        target.is_colliding = target.individual_done = target.lost_bounty = False
        target.moved[:] = 0
        cargo.unload(target)


@inline
def map_out(places: Array, cameras: Array, targets: Array, obstacles: Array) -> None:
    """Fill `places` from the records, and take targets out of whatever is solid."""
    discs = range(len(targets), len(targets) + len(cameras) + len(obstacles))
    for index in range(len(cameras)):
        write_disc(places[:, discs.start + index], cameras[index])
    for index in range(len(obstacles)):
        write_disc(places[:, discs.start + len(cameras) + index], obstacles[index])
        places[TRANSMITTANCE, discs.start + len(cameras) + index] = obstacles[index].transmittance
    for index in range(len(targets)):
        step_outside(targets[index], places, discs)
        places[X, index], places[Y, index] = targets[index].x, targets[index].y
        places[RADIUS, index] = 0.0


@inline
def _hand_out_cargo(world: Record, settings: Record, targets: Array) -> None:
    cargo.deal(world, world.undelivered)
    for target in targets:
        warehouse = cargo.warehouse_of(target)
        if warehouse != NOWHERE:
            cargo.visit(world, target, warehouse)
    for target in targets:
        # There are at least 4 units per target and none takes over 2, so this ends.
        while settings.targets_start_with_cargoes and target.weight == 0:
            warehouse = below(world, NUM_WAREHOUSES)
            if cargo.has_cargo(world, warehouse):
                cargo.load(world, target, warehouse)
