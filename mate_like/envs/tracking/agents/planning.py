"""Chooses a pose for each camera, so that together they cover many targets well."""

import math

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.records import MAX_VIEWING_ANGLE
from mate_like.kernels.geometry import bearing, direction, length
from mate_like.kernels.jit import Record, allocating, inline, record
from mate_like.kernels.randomness import mix, shuffle
from mate_like.kernels.simd import count_bits

# What a planner knows of a target (the first three fields) or of a camera, and the camera's pose.
NOTE = record(
    known="?",
    x="f4",
    y="f4",
    orientation="f4",
    viewing_angle="f4",
    min_viewing_angle="f4",
    max_sight_range="f4",
    rotation_step="f4",
    zooming_step="f4",
    has_pose="?",
    pose_orientation="f4",
    pose_viewing_angle="f4",
)

_ORIENTATIONS, _ANGLES = 36, 21  # a pose is `angle * _ORIENTATIONS + orientation`
_POSES = _ORIENTATIONS * _ANGLES
_RINGS, _SPOKES = 40, 72  # the polar grid that targets are moved to
_ORDERS = 32
_SPOKE_COSINES = np.cos(np.radians(np.arange(_SPOKES) * 360 / _SPOKES))
_SPOKE_SINES = np.sin(np.radians(np.arange(_SPOKES) * 360 / _SPOKES))


@inline
def _viewing_angle(camera: Record, angle: int) -> float:
    narrowest = camera.min_viewing_angle * 1.0
    return float(narrowest + (MAX_VIEWING_ANGLE - narrowest) * angle / (_ANGLES - 1))


@inline
def _orientation(pose: int) -> float:
    return -180.0 + 360 / _ORIENTATIONS * (pose % _ORIENTATIONS)


@inline
def _score_poses(
    camera: Record, targets: Array, scores: Array, covers: Array, zooms: Array
) -> bool:
    """Sum each pose's scores, and set a bit for each target covered. False if none is in range."""
    for angle in range(_ANGLES):
        width = _viewing_angle(camera, angle)
        cosine, sine = direction(width / 2)
        reach = math.sqrt(camera.min_viewing_angle / width)  # in maximum ranges
        zooms[angle] = width / 2, cosine, sine, reach, (1 + 1 / sine) / reach
    anyone = False
    for index in range(len(targets)):
        x, y = targets[index].x * 1.0 - camera.x, targets[index].y * 1.0 - camera.y
        distance = length(x, y) / camera.max_sight_range
        if not (targets[index].known and distance <= 1):
            continue
        anyone = True
        spokes = (bearing(x, y) + 180) * _SPOKES / 360
        spoke = round(spokes)
        distance = (
            round(distance * direction((spokes - spoke) * 360 / _SPOKES)[0] * _RINGS) / _RINGS
        )
        word, bit = index // 64, np.uint64(1) << np.uint64(index % 64)
        for angle in range(_ANGLES):
            half, cosine, sine, reach, per_radius = zooms[angle]
            if not 0 < distance < reach:
                break
            weight = per_radius * (1 - distance / reach)
            widest = int((min(half, 90.0) - 1e-3) * _SPOKES / 360) if half > 0 else -1
            # Orientations lie on every other spoke.
            for turn in range((spoke - widest + 1) // 2, (spoke + widest) // 2 + 1):
                aside = np.uint64(abs(2 * turn - spoke))
                to_side = distance * (sine * _SPOKE_COSINES[aside] - cosine * _SPOKE_SINES[aside])
                turn += _ORIENTATIONS * ((turn < 0) - (turn >= _ORIENTATIONS))
                pose = np.uint64(angle * _ORIENTATIONS + turn)
                scores[pose] += weight * min(to_side, reach - distance)
                covers[word, pose] |= bit
    return anyone


@inline
def _shortlist(scores: Array, covers: Array, poses: Array, recent: Array) -> int:
    """Of poses that cover the same targets only the best can win. Returns how many are listed."""
    poses[0], count = 0, 1  # the choice if nothing can be covered
    recent[:] = 0  # places in the list, by a hash of the targets covered
    for pose in range(1, _POSES):
        if scores[pose] == 0:
            continue
        digest = np.uint64(0)
        for word in range(len(covers)):
            digest = mix(digest + covers[word, pose])
        slot = digest % np.uint64(len(recent))
        rival, same = poses[recent[slot]], True
        for word in range(len(covers)):
            same &= covers[word, pose] == covers[word, rival]
        if not same:
            recent[slot], poses[count] = count, pose
            count += 1
        elif scores[pose] > scores[rival]:
            poses[recent[slot]] = pose
    return count


@inline
def _best_pose(poses: Array, scores: Array, covers: Array, covered: Array) -> int:
    """The one with the most score plus new targets, which it then adds to `covered`."""
    best, most = 0, -1.0
    for pose in poses:
        value = scores[pose]
        for word in range(len(covered)):
            value += count_bits(covers[word, pose] & ~covered[word])
        better = (value > most) | ((value == most) & (pose < best))
        best, most = (pose if better else best), (value if better else most)
    for word in range(len(covered)):
        covered[word] |= covers[word, best]
    return best


@inline
def _effort(camera: Record, pose: int) -> float:
    turn = abs(_orientation(pose) - camera.orientation) / camera.rotation_step
    zoom = abs(_viewing_angle(camera, pose // _ORIENTATIONS) - camera.viewing_angle)
    return float(max(turn, zoom / camera.zooming_step))


@allocating
def plan(me: Record, targets: Array, cameras: Array) -> None:
    """Give a pose to each known camera that has a known target within its maximum range."""
    team = np.array([index for index in range(len(cameras)) if cameras[index].known])
    size, words = len(team), (len(targets) + 63) // 64
    scores, covers = np.zeros((size, _POSES)), np.zeros((size, words, _POSES), np.uint64)
    poses, counts = np.empty((size, _POSES), np.int64), np.empty(size, np.int64)
    zooms, recent = np.empty((_ANGLES, 5)), np.empty(128, np.int64)
    for own in range(size):
        camera = cameras[team[own]]
        camera.has_pose = _score_poses(camera, targets, scores[own], covers[own], zooms)
        counts[own] = _shortlist(scores[own], covers[own], poses[own], recent)

    order, chosen, covered = np.arange(size), np.empty(size, np.int64), np.empty(words, np.uint64)
    best_value, least_effort = -1.0, math.inf
    for _ in range(_ORDERS if size > 1 else 1):
        shuffle(me, order)
        covered[:] = 0
        for turn in range(size):
            own = int(order[turn])
            chosen[own] = _best_pose(poses[own, : counts[own]], scores[own], covers[own], covered)
        value = effort = 0.0
        for own in range(size):
            value += scores[own, chosen[own]]
            effort += _effort(cameras[team[own]], chosen[own])
        for word in range(words):
            value += count_bits(covered[word])
        if value > best_value or (value == best_value and effort < least_effort):
            best_value, least_effort = value, effort
            for own in range(size):
                camera = cameras[team[own]]
                camera.pose_orientation = _orientation(chosen[own])
                camera.pose_viewing_angle = _viewing_angle(camera, chosen[own] // _ORIENTATIONS)
