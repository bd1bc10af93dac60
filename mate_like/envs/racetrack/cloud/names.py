"""What DeepRacer calls its settings, and what they are here."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from mate_like.core.config import AnyCase, Count, Number

RaceType = Literal["time_trial", "object_avoidance", "head_to_bot", "head_to_model", "f1"]
_Share = Annotated[Number, Field(ge=0, le=1)]
_Amount = Annotated[Number, Field(ge=0)]
_Many = Annotated[Count, Field(ge=0)]
_Text = Annotated[str, BeforeValidator(str)]


def _positions(value: object) -> object:
    return value.strip("; ").split(";") if isinstance(value, str) else value


class Setting(NamedTuple):
    """`ours` is an option of `make`, or a name that `folder.py` turns into some."""

    ours: str
    kind: Any
    in_yaml: str  # its key in training_params.yaml
    in_env: tuple[str, ...]  # its keys in run.env, of which the first that is there counts


def _setting(ours: str, kind: Any, in_yaml: str, *in_env: str) -> Setting:
    return Setting(ours, kind, in_yaml, tuple(f"DR_{name.format(in_yaml)}" for name in in_env))


GENERAL = [
    _setting("track", _Text, "WORLD_NAME", "{}"),
    _setting("race_type", Annotated[RaceType, AnyCase], "RACE_TYPE", "{}"),
    _setting("reverse", bool, "REVERSE_DIR", "TRAIN_REVERSE_DIRECTION"),
    _setting("alternate_direction", bool, "ALTERNATE_DRIVING_DIRECTION", "TRAIN_{}", "{}"),
    _setting("advances", bool, "CHANGE_START_POSITION", "TRAIN_{}", "{}"),
    _setting("start_advance", _Share, "ROUND_ROBIN_ADVANCE_DIST", "TRAIN_{}"),
    _setting("start_position", _Share, "START_POSITION_OFFSET", "TRAIN_{}"),
    _setting("changes_looks", bool, "ENABLE_DOMAIN_RANDOMIZATION", "{}"),
    _setting("number_of_resets", _Many, "NUMBER_OF_RESETS"),
    _setting("reverse_count", _Many, "NUMBER_OF_REVERSE_COUNTS"),
    _setting("off_track_penalty", _Amount, "OFF_TRACK_PENALTY"),
    _setting("collision_penalty", _Amount, "COLLISION_PENALTY"),
    _setting("immobilized_penalty", _Amount, "IMMOBILIZED_PENALTY"),
    _setting("reset_behind_distance", _Amount, "RESET_BEHIND_DIST"),
    _setting("reset_ahead_distance", _Amount, "RESET_AHEAD_DIST"),
    _setting("mercy_reset", bool, "ENABLE_MERCY_RESET"),
]
OBSTACLES = [
    _setting("num_obstacles", _Many, "NUMBER_OF_OBSTACLES", "OA_{}"),
    _setting("obstacle_spacing", _Amount, "MIN_DISTANCE_BETWEEN_OBSTACLES", "OA_{}"),
    _setting("randomize_obstacles", bool, "RANDOMIZE_OBSTACLE_LOCATIONS", "OA_{}"),
    _setting("obstacles_are_cars", bool, "IS_OBSTACLE_BOT_CAR", "OA_{}"),
    _setting(
        "object_positions",
        Annotated[list[Any], BeforeValidator(_positions)],
        "OBJECT_POSITIONS",
        "OA_{}",
    ),
]
BOTS = [
    _setting("num_bots", _Many, "NUMBER_OF_BOT_CARS", "H2B_{}"),
    _setting("bot_spacing", _Amount, "MIN_DISTANCE_BETWEEN_BOT_CARS", "H2B_{}"),
    _setting("randomize_bots", bool, "RANDOMIZE_BOT_CAR_LOCATIONS", "H2B_{}"),
    _setting("bot_speed", _Amount, "BOT_CAR_SPEED", "H2B_{}"),
    _setting("bot_penalty", _Amount, "PENALTY_SECONDS", "H2B_BOT_CAR_PENALTY"),
    _setting("lane_change", bool, "IS_LANE_CHANGE", "H2B_{}"),
    _setting("shortest_wait", _Amount, "LOWER_LANE_CHANGE_TIME", "H2B_{}"),
    _setting("longest_wait", _Amount, "UPPER_LANE_CHANGE_TIME", "H2B_{}"),
    _setting("lane_change_distance", _Amount, "LANE_CHANGE_DISTANCE", "H2B_{}"),
]
FILES = [
    _setting("reward_function", _Text, "REWARD_FILE_S3_KEY", "LOCAL_S3_REWARD_KEY"),
    _setting("model_metadata", _Text, "MODEL_METADATA_FILE_S3_KEY", "LOCAL_S3_MODEL_METADATA_KEY"),
    _setting("hyperparameters", _Text, "", "LOCAL_S3_HYPERPARAMETERS_KEY"),
]
RACING = [
    _setting("laps", _Many, "", "EVAL_NUMBER_OF_TRIALS"),
    _setting("is_continuous", bool, "", "EVAL_IS_CONTINUOUS"),
    _setting("number_of_resets", _Many, "", "EVAL_MAX_RESETS"),
    _setting("off_track_penalty", _Amount, "", "EVAL_OFF_TRACK_PENALTY"),
    _setting("collision_penalty", _Amount, "", "EVAL_COLLISION_PENALTY"),
    _setting("reset_behind_distance", _Amount, "", "EVAL_RESET_BEHIND_DIST"),
    _setting("reverse", bool, "", "EVAL_REVERSE_DIRECTION"),
]
HYPERPARAMETERS = [
    _setting("learning_rate", Annotated[Number, Field(gt=0)], "LR"),
    _setting("gamma", _Share, "DISCOUNT_FACTOR"),
    _setting("entropy_weight", _Amount, "BETA_ENTROPY"),
    _setting("batch_size", Annotated[Count, Field(ge=1)], "BATCH_SIZE"),
    _setting("epochs", Annotated[Count, Field(ge=1)], "NUM_EPOCHS"),
]
EVERY = [*GENERAL, *OBSTACLES, *BOTS, *FILES, *RACING, *HYPERPARAMETERS]

OTHER_NAMES = {"LEARNING_RATE": "LR", "GAMMA": "DISCOUNT_FACTOR", "EPOCHS": "NUM_EPOCHS"}
OF_SERVERS = "it is for DeepRacer's servers or videos"

# Why a setting has no effect here, by the first pattern that is found in its key.
REASONS = {
    "^TERM_COND_|BETWEEN_TRAINING|PER_ITERATION": "training runs for a number of seconds or steps",
    "GREEDY|EPSILON|EXPLORATION_|LOSS_TYPE|STACK_SIZE|SAC_ALPHA": "our learners have no such part",
    "PRETRAINED|CHECKPOINT": "DeepRacer's checkpoints are never loaded",
    "MULTI_CONFIG|WORKERS": "there are no workers; for several tracks, give a list as the track",
    "MIN_EVAL_TRIALS|BEST_MODEL_METRIC": "the latest policy is kept",
    "EVAL_OPP_": "the agents of a race are those that you name",
    "OBSTACLE_TYPE": "obstacles are boxes or cars",
    "^DR_(OA|H2B)_": "the race type has no such objects",
    "S3|BUCKET|AWS|ARN$|KINESIS|KVS|ROBOMAKER|SAGEMAKER|JOB_TYPE|RUN_ID|_RTF|MP4|DEBUG|CAMERA_"
    "|(CAR|DISPLAY|RACER|MODEL)_NAME|COLOR|SHELL|VIDEO": OF_SERVERS,
}
