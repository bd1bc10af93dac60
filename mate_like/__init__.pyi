from . import unity as unity
from .adapters.agent_rows import AgentRows as AgentRows
from .adapters.benchmarl import BenchMARLTask as BenchMARLTask
from .adapters.evaluation import Evaluation as Evaluation
from .adapters.ray import start_local_ray as start_local_ray
from .adapters.sb3_callback import EvaluationCallback as EvaluationCallback
from .adapters.video import animation as animation
from .adapters.video import save_video as save_video
from .agents.base import AgentBase as AgentBase
from .agents.groups import group_act as group_act
from .agents.groups import group_communicate as group_communicate
from .agents.groups import group_observe as group_observe
from .agents.groups import group_reset as group_reset
from .agents.groups import group_step as group_step
from .agents.mixture import MixtureAgent as MixtureAgent
from .agents.networks.team import TeamNetwork as TeamNetwork
from .agents.policy import Policy as Policy
from .agents.random import RandomAgent as RandomAgent
from .agents.saved import load_agent as load_agent
from .agents.saved import save_mixture as save_mixture
from .agents.trained import PolicyAgent as PolicyAgent
from .core.errors import ActionError as ActionError
from .core.errors import ConfigError as ConfigError
from .core.errors import MateError as MateError
from .core.errors import MessageError as MessageError
from .core.errors import MissingExtraError as MissingExtraError
from .core.errors import ReadOnlyError as ReadOnlyError
from .core.errors import ResetNeededError as ResetNeededError
from .core.errors import RewardFunctionError as RewardFunctionError
from .core.errors import RuleError as RuleError
from .core.errors import SimulatorError as SimulatorError
from .core.errors import TrainingError as TrainingError
from .core.frame import Frame as Frame
from .core.frame import TeamFrame as TeamFrame
from .core.message import Message as Message
from .core.phases import RunPhase as RunPhase
from .core.samplers import Gaussian as Gaussian
from .core.samplers import MultiRangeUniform as MultiRangeUniform
from .core.samplers import Uniform as Uniform
from .core.simulator import Episodes as Episodes
from .core.simulator import Simulator as Simulator
from .core.spec import Field as Field
from .core.spec import GameSpec as GameSpec
from .core.spec import Parameter as Parameter
from .core.spec import TeamSpec as TeamSpec
from .envs.racetrack.actions import RacerActions as RacerActions
from .envs.racetrack.bots import BotDriver as BotDriver
from .envs.racetrack.cloud.folder import DeepRacerFolder as DeepRacerFolder
from .envs.racetrack.env import RacetrackEnv as RacetrackEnv
from .envs.racetrack.features import RacerFeatures as RacerFeatures
from .envs.racetrack.line_follower import LineFollower as LineFollower
from .envs.racetrack.looks import VISUAL_RANDOMIZATION as VISUAL_RANDOMIZATION
from .envs.racetrack.records import RacerStatus as RacerStatus
from .envs.racetrack.traces.picture import draw_traces as draw_traces
from .envs.tracking.agents.base import CameraAgentBase as CameraAgentBase
from .envs.tracking.agents.base import TargetAgentBase as TargetAgentBase
from .envs.tracking.agents.expert.camera import ExpertCameraAgent as ExpertCameraAgent
from .envs.tracking.agents.expert.target import ExpertTargetAgent as ExpertTargetAgent
from .envs.tracking.agents.greedy_camera import GreedyCameraAgent as GreedyCameraAgent
from .envs.tracking.agents.greedy_target import GreedyTargetAgent as GreedyTargetAgent
from .envs.tracking.agents.heuristic_camera import HeuristicCameraAgent as HeuristicCameraAgent
from .envs.tracking.agents.heuristic_target import HeuristicTargetAgent as HeuristicTargetAgent
from .envs.tracking.agents.learned import LearnedCameraAgent as LearnedCameraAgent
from .envs.tracking.agents.learned import LearnedTargetAgent as LearnedTargetAgent
from .envs.tracking.agents.mixture import MixtureCameraAgent as MixtureCameraAgent
from .envs.tracking.agents.mixture import MixtureTargetAgent as MixtureTargetAgent
from .envs.tracking.agents.naive import NaiveCameraAgent as NaiveCameraAgent
from .envs.tracking.agents.naive import NaiveTargetAgent as NaiveTargetAgent
from .envs.tracking.agents.random import RandomCameraAgent as RandomCameraAgent
from .envs.tracking.agents.random import RandomTargetAgent as RandomTargetAgent
from .envs.tracking.agents.waypoint import WaypointTargetAgent as WaypointTargetAgent
from .envs.tracking.constants import CAMERA_ACTION_DIM as CAMERA_ACTION_DIM
from .envs.tracking.constants import CAMERA_DEFAULT_ACTION as CAMERA_DEFAULT_ACTION
from .envs.tracking.constants import CAMERA_STATE_DIM_PRIVATE as CAMERA_STATE_DIM_PRIVATE
from .envs.tracking.constants import CAMERA_STATE_DIM_PUBLIC as CAMERA_STATE_DIM_PUBLIC
from .envs.tracking.constants import MAX_CAMERA_VIEWING_ANGLE as MAX_CAMERA_VIEWING_ANGLE
from .envs.tracking.constants import OBSERVATION_OFFSET as OBSERVATION_OFFSET
from .envs.tracking.constants import OBSTACLE_STATE_DIM as OBSTACLE_STATE_DIM
from .envs.tracking.constants import PRESERVED_DIM as PRESERVED_DIM
from .envs.tracking.constants import TARGET_ACTION_DIM as TARGET_ACTION_DIM
from .envs.tracking.constants import TARGET_DEFAULT_ACTION as TARGET_DEFAULT_ACTION
from .envs.tracking.constants import TARGET_RADIUS as TARGET_RADIUS
from .envs.tracking.constants import TARGET_STATE_DIM_PRIVATE as TARGET_STATE_DIM_PRIVATE
from .envs.tracking.constants import TARGET_STATE_DIM_PUBLIC as TARGET_STATE_DIM_PUBLIC
from .envs.tracking.constants import TERRAIN_SPACE as TERRAIN_SPACE
from .envs.tracking.constants import TERRAIN_WIDTH as TERRAIN_WIDTH
from .envs.tracking.custom.rule import Rule as Rule
from .envs.tracking.custom.world import World as World
from .envs.tracking.env import MultiAgentTracking as MultiAgentTracking
from .envs.tracking.observations.entities import CameraStatePrivate as CameraStatePrivate
from .envs.tracking.observations.entities import CameraStatePublic as CameraStatePublic
from .envs.tracking.observations.entities import ObstacleState as ObstacleState
from .envs.tracking.observations.entities import TargetStatePrivate as TargetStatePrivate
from .envs.tracking.observations.entities import TargetStatePublic as TargetStatePublic
from .envs.tracking.observations.functions import (
    camera_coordinate_mask_of as camera_coordinate_mask_of,
)
from .envs.tracking.observations.functions import (
    camera_observation_indices_of as camera_observation_indices_of,
)
from .envs.tracking.observations.functions import (
    camera_observation_slices_of as camera_observation_slices_of,
)
from .envs.tracking.observations.functions import (
    camera_observation_space_of as camera_observation_space_of,
)
from .envs.tracking.observations.functions import convert_coordinates as convert_coordinates
from .envs.tracking.observations.functions import coordinate_mask_of as coordinate_mask_of
from .envs.tracking.observations.functions import normalize_angle as normalize_angle
from .envs.tracking.observations.functions import normalize_observation as normalize_observation
from .envs.tracking.observations.functions import observation_indices_of as observation_indices_of
from .envs.tracking.observations.functions import observation_slices_of as observation_slices_of
from .envs.tracking.observations.functions import observation_space_of as observation_space_of
from .envs.tracking.observations.functions import rescale_observation as rescale_observation
from .envs.tracking.observations.functions import split_observation as split_observation
from .envs.tracking.observations.functions import (
    target_coordinate_mask_of as target_coordinate_mask_of,
)
from .envs.tracking.observations.functions import (
    target_observation_indices_of as target_observation_indices_of,
)
from .envs.tracking.observations.functions import (
    target_observation_slices_of as target_observation_slices_of,
)
from .envs.tracking.observations.functions import (
    target_observation_space_of as target_observation_space_of,
)
from .envs.tracking.records import NUM_WAREHOUSES as NUM_WAREHOUSES
from .envs.tracking.records import TERRAIN_SIZE as TERRAIN_SIZE
from .envs.tracking.records import WAREHOUSE_RADIUS as WAREHOUSE_RADIUS
from .envs.tracking.records import WAREHOUSES as WAREHOUSES
from .envs.tracking.scenarios.generation import generate_scenario as generate_scenario
from .envs.tracking.scenarios.presets import PRESETS as PRESETS
from .envs.tracking.team import Team as Team
from .envs.tracking.variants.battery import Battery as Battery
from .envs.tracking.variants.failures import CameraFailures as CameraFailures
from .envs.tracking.variants.fog import Fog as Fog
from .envs.tracking.variants.mobile_cameras import MobileCameras as MobileCameras
from .envs.tracking.variants.moving_obstacles import MovingObstacles as MovingObstacles
from .envs.tracking.variants.sensor_noise import SensorNoise as SensorNoise
from .factories import aec_env as aec_env
from .factories import make as make
from .factories import make_sb3 as make_sb3
from .factories import make_torchrl as make_torchrl
from .factories import make_vec as make_vec
from .factories import parallel_env as parallel_env
from .kernels.jit import inline as inline
from .kernels.jit import kernel as kernel
from .racing.api import race as race
from .racing.standings import Standings as Standings
from .registry import register as register
from .spectating import evaluate as evaluate
from .spectating import watch as watch
from .stack.action_wrapper import ActionWrapper as ActionWrapper
from .stack.env import MultiTeamEnv as MultiTeamEnv
from .stack.observation_wrapper import ObservationWrapper as ObservationWrapper
from .stack.reward_wrapper import RewardWrapper as RewardWrapper
from .stack.turn import Turn as Turn
from .stack.wrapper import Wrapper as Wrapper
from .stack.wrapper import WrapperSpec as WrapperSpec
from .training.api import train as train
from .training.comparison import Comparison as Comparison
from .training.comparison import compare as compare
from .training.leagues.api import league as league
from .training.leagues.folder import League as League
from .training.runs import Run as Run
from .wrappers.channels import ExtraCommunicationDelays as ExtraCommunicationDelays
from .wrappers.channels import MessageFilter as MessageFilter
from .wrappers.channels import NoCommunication as NoCommunication
from .wrappers.channels import RandomMessageDropout as RandomMessageDropout
from .wrappers.channels import RestrictedCommunicationRange as RestrictedCommunicationRange
from .wrappers.flat import DiscreteAction as DiscreteAction
from .wrappers.flat import FlatAction as FlatAction
from .wrappers.flat import FlatObservation as FlatObservation
from .wrappers.for_learners import ByteImages as ByteImages
from .wrappers.frame_skip import FrameSkip as FrameSkip
from .wrappers.individual import RepeatedRewardIndividualDone as RepeatedRewardIndividualDone
from .wrappers.racetrack.traces import RecordTraces as RecordTraces
from .wrappers.rescaled_action import RescaledAction as RescaledAction
from .wrappers.rewards import RewardFromInfo as RewardFromInfo
from .wrappers.seats import SingleTeamHelper as SingleTeamHelper
from .wrappers.seats import SingleTeamMultiAgent as SingleTeamMultiAgent
from .wrappers.seats import SingleTeamSingleAgent as SingleTeamSingleAgent
from .wrappers.slots import SlottedChannel as SlottedChannel
from .wrappers.stacking import StackObservations as StackObservations
from .wrappers.tracking.arrows import RenderCommunication as RenderCommunication
from .wrappers.tracking.coordinates import RelativeCoordinates as RelativeCoordinates
from .wrappers.tracking.coordinates import RescaledObservation as RescaledObservation
from .wrappers.tracking.discrete import DiscreteCamera as DiscreteCamera
from .wrappers.tracking.discrete import DiscreteTarget as DiscreteTarget
from .wrappers.tracking.hierarchical import DiscreteMultiSelection as DiscreteMultiSelection
from .wrappers.tracking.hierarchical import HierarchicalCamera as HierarchicalCamera
from .wrappers.tracking.information import MoreTrainingInformation as MoreTrainingInformation
from .wrappers.tracking.rewards import AuxiliaryCameraRewards as AuxiliaryCameraRewards
from .wrappers.tracking.rewards import AuxiliaryTargetRewards as AuxiliaryTargetRewards
from .wrappers.tracking.seats import MultiCamera as MultiCamera
from .wrappers.tracking.seats import MultiTarget as MultiTarget
from .wrappers.tracking.seats import SingleCamera as SingleCamera
from .wrappers.tracking.seats import SingleTarget as SingleTarget
from .wrappers.tracking.views import EgocentricObservation as EgocentricObservation
from .wrappers.tracking.views import ForecastObservation as ForecastObservation
from .wrappers.tracking.views import ImageObservation as ImageObservation
from .wrappers.tracking.views import RememberTargets as RememberTargets
from .wrappers.tracking.visibility import EnhancedObservation as EnhancedObservation
from .wrappers.tracking.visibility import SharedFieldOfView as SharedFieldOfView
from .wrappers.tracking.visibility import ViewsAsMessages as ViewsAsMessages

__version__: str
