"""The constants of the game, and the records that hold its state. Units are metres and seconds."""

from enum import IntEnum

from mate_like.kernels.jit import record

STEP_SECONDS = 1 / 15
NOSE = 0.14  # ahead of a car's origin; `params` describe this point
MAX_STEERING, MIN_SPEED, MAX_SPEED = 30.0, 0.1, 4.0
CAR_SIZE, BOX_SIZE = (0.32352, 0.1961), (0.5, 0.4)
WHEELS = (0.0823, 0.0796), (0.0823, -0.0796), (-0.0817, 0.0811), (-0.0817, -0.0811)
INNER, OUTER = 1.0, -1.0  # lanes; the centre line is 0


class RacerStatus(IntEnum):
    """`info["status"]`. In lower case, these are DeepRacer's `episode_status`."""

    IN_PROGRESS = 0
    PAUSE = 1
    LAP_COMPLETE = 2
    CRASHED = 3
    OFF_TRACK = 4
    IMMOBILIZED = 5
    REVERSED = 6
    TIME_UP = 7


IN_PROGRESS, PAUSE, LAP_COMPLETE, CRASHED, OFF_TRACK, IMMOBILIZED, REVERSED, TIME_UP = range(8)

# The numbers that each world can have its own value of, with their limits.
PARAMETERS = {
    "start_position": (0.0, 1.0),
    "reverse": (0.0, 1.0),
    "bot_speed": (0.0, 10.0),
    "off_track_penalty": (0.0, 3600.0),
    "collision_penalty": (0.0, 3600.0),
    "immobilized_penalty": (0.0, 3600.0),
    "car.wheelbase": (0.01, 10.0),
    "car.understeer": (0.0, 10.0),
    "car.speed_lag": (0.001, 10.0),
    "car.acceleration": (0.01, 100.0),
    "car.steering_lag": (0.001, 10.0),
    "car.steering_rate": (0.01, 100.0),
}
RULES = {  # the scenario's other keys that kernels read
    "max_episode_steps": "i8",
    "laps": "i8",
    "number_of_resets": "i8",
    "reverse_count": "i8",
    "num_racers": "i8",
    "num_obstacles": "i8",
    "num_bots": "i8",
    "race_duration": "f8",
    "start_spacing": "f8",
    "object_spacing": "f8",
    "reset_behind_distance": "f8",
    "reset_ahead_distance": "f8",
    "lane_change_distance": "f8",
    "bot_penalty": "f8",
    "mercy_reset": "?",
    "randomize_obstacles": "?",
    "randomize_bots": "?",
    "obstacles_are_cars": "?",
}

WORLD = record(
    **{name.replace(".", "_"): "f8" for name in PARAMETERS},
    **RULES,
    track="f8",  # its place in the list, if there are several
    speed_scale="f8",
    camera_ahead="f8",
    camera_height="f8",
    rng="u8",
    step="i8",
    bots_wait="f8",
    is_reversed="?",
    is_paused="?",  # for the next step
    terminated="?",
    truncated="?",
)

# A world's things are its racers, then its obstacles, then its bots.
THING = record(
    x="f8",
    y="f8",
    cos="f8",
    sin="f8",
    half_length="f8",
    half_width="f8",
    arc="f8",  # along the centre line in driving order, of the origin
    lane="f8",
    progress="f8",
    # Racers only.
    speed="f8",
    steering="f8",  # radians
    moved="f8",
    reached="f8",  # the nose's place in percent, which `progress` follows at a car's top speed
    pause="f8",
    nose_arc="f8",
    nose_x="f8",  # the point nearest to the nose on its own stretch of the centre line
    nose_y="f8",
    nose_row="i4",
    laps="i4",
    resets="i4",
    still_steps="i4",
    backward_steps="i4",
    crashed_into="i4",  # a thing, or -1
    last_obstacle="i4",
    obstacle_resets="i4",  # at that one, since the last mercy reset
    status="i1",
    finished="?",
    solid="?",
    has_strayed="?",  # whether the nose is nearer to another stretch of road than to its own
)

# What a racer's step looked like. The names up to `is_judged` are keys of DeepRacer's `params`.
FLOAT_KEYS = (
    "x",
    "y",
    "heading",
    "speed",
    "steering_angle",
    "steps",
    "progress",
    "projection_distance",
    "distance_from_center",
    "track_width",
)
FLAG_KEYS = (
    "is_left_of_center",
    "all_wheels_on_track",
    "is_offtrack",
    "is_crashed",
    "is_reversed",
    "object_in_camera",
)
OTHER_KEYS = (
    "is_judged",
    "is_new",
    "waypoint_behind",
    "waypoint_ahead",
    "object_behind",
    "object_ahead",
    "status",
    "pause_duration",
    "obstacle_crash_counter",
)
REPORT = record(**dict.fromkeys(FLOAT_KEYS + FLAG_KEYS + OTHER_KEYS, "f8"))
OBJECT = record(
    **dict.fromkeys(
        ["x", "y", "distance", "distance_from_center", "left_of_center", "heading", "speed"], "f8"
    )
)

RESULT = record(
    reward="f8",
    progress="f8",
    start_ndist="f8",
    lap_count="i8",
    status="i8",
    crashed_object="i8",
    terminated="?",
    truncated="?",
)
OUTCOME = record(mean_progress="f8", finish_rate="f8", terminated="?", truncated="?")
