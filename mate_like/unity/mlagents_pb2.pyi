from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Command(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STEP: _ClassVar[Command]
    RESET: _ClassVar[Command]
    QUIT: _ClassVar[Command]
STEP: Command
RESET: Command
QUIT: Command

class Envelope(_message.Message):
    __slots__ = ("header", "output", "input")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    header: Header
    output: Output
    input: Input
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., output: _Optional[_Union[Output, _Mapping]] = ..., input: _Optional[_Union[Input, _Mapping]] = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ("status",)
    STATUS_FIELD_NUMBER: _ClassVar[int]
    status: int
    def __init__(self, status: _Optional[int] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ("step", "hello")
    STEP_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    step: StepOutput
    hello: Hello
    def __init__(self, step: _Optional[_Union[StepOutput, _Mapping]] = ..., hello: _Optional[_Union[Hello, _Mapping]] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("step", "welcome")
    STEP_FIELD_NUMBER: _ClassVar[int]
    WELCOME_FIELD_NUMBER: _ClassVar[int]
    step: StepInput
    welcome: Welcome
    def __init__(self, step: _Optional[_Union[StepInput, _Mapping]] = ..., welcome: _Optional[_Union[Welcome, _Mapping]] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("name", "communication_version", "behaviors", "package_version", "capabilities")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COMMUNICATION_VERSION_FIELD_NUMBER: _ClassVar[int]
    BEHAVIORS_FIELD_NUMBER: _ClassVar[int]
    PACKAGE_VERSION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    name: str
    communication_version: str
    behaviors: _containers.RepeatedCompositeFieldContainer[Behavior]
    package_version: str
    capabilities: Capabilities
    def __init__(self, name: _Optional[str] = ..., communication_version: _Optional[str] = ..., behaviors: _Optional[_Iterable[_Union[Behavior, _Mapping]]] = ..., package_version: _Optional[str] = ..., capabilities: _Optional[_Union[Capabilities, _Mapping]] = ...) -> None: ...

class Welcome(_message.Message):
    __slots__ = ("seed", "communication_version", "package_version", "capabilities", "num_areas")
    SEED_FIELD_NUMBER: _ClassVar[int]
    COMMUNICATION_VERSION_FIELD_NUMBER: _ClassVar[int]
    PACKAGE_VERSION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    NUM_AREAS_FIELD_NUMBER: _ClassVar[int]
    seed: int
    communication_version: str
    package_version: str
    capabilities: Capabilities
    num_areas: int
    def __init__(self, seed: _Optional[int] = ..., communication_version: _Optional[str] = ..., package_version: _Optional[str] = ..., capabilities: _Optional[_Union[Capabilities, _Mapping]] = ..., num_areas: _Optional[int] = ...) -> None: ...

class Capabilities(_message.Message):
    __slots__ = ("base", "concatenated_png", "channel_mapping", "hybrid_actions", "training_analytics", "variable_length_observations", "groups")
    BASE_FIELD_NUMBER: _ClassVar[int]
    CONCATENATED_PNG_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_MAPPING_FIELD_NUMBER: _ClassVar[int]
    HYBRID_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ANALYTICS_FIELD_NUMBER: _ClassVar[int]
    VARIABLE_LENGTH_OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    base: bool
    concatenated_png: bool
    channel_mapping: bool
    hybrid_actions: bool
    training_analytics: bool
    variable_length_observations: bool
    groups: bool
    def __init__(self, base: bool = ..., concatenated_png: bool = ..., channel_mapping: bool = ..., hybrid_actions: bool = ..., training_analytics: bool = ..., variable_length_observations: bool = ..., groups: bool = ...) -> None: ...

class Behavior(_message.Message):
    __slots__ = ("old_action_size", "old_action_type", "name", "is_training", "action_spec")
    OLD_ACTION_SIZE_FIELD_NUMBER: _ClassVar[int]
    OLD_ACTION_TYPE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    IS_TRAINING_FIELD_NUMBER: _ClassVar[int]
    ACTION_SPEC_FIELD_NUMBER: _ClassVar[int]
    old_action_size: _containers.RepeatedScalarFieldContainer[int]
    old_action_type: int
    name: str
    is_training: bool
    action_spec: ActionSpec
    def __init__(self, old_action_size: _Optional[_Iterable[int]] = ..., old_action_type: _Optional[int] = ..., name: _Optional[str] = ..., is_training: bool = ..., action_spec: _Optional[_Union[ActionSpec, _Mapping]] = ...) -> None: ...

class ActionSpec(_message.Message):
    __slots__ = ("num_continuous", "num_branches", "branch_sizes")
    NUM_CONTINUOUS_FIELD_NUMBER: _ClassVar[int]
    NUM_BRANCHES_FIELD_NUMBER: _ClassVar[int]
    BRANCH_SIZES_FIELD_NUMBER: _ClassVar[int]
    num_continuous: int
    num_branches: int
    branch_sizes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, num_continuous: _Optional[int] = ..., num_branches: _Optional[int] = ..., branch_sizes: _Optional[_Iterable[int]] = ...) -> None: ...

class StepOutput(_message.Message):
    __slots__ = ("records", "side_channel")
    class RecordsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Records
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Records, _Mapping]] = ...) -> None: ...
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    SIDE_CHANNEL_FIELD_NUMBER: _ClassVar[int]
    records: _containers.MessageMap[str, Records]
    side_channel: bytes
    def __init__(self, records: _Optional[_Mapping[str, Records]] = ..., side_channel: _Optional[bytes] = ...) -> None: ...

class Records(_message.Message):
    __slots__ = ("records",)
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    records: _containers.RepeatedCompositeFieldContainer[Record]
    def __init__(self, records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ...) -> None: ...

class Record(_message.Message):
    __slots__ = ("old_vector", "old_pictures", "old_action", "reward", "done", "max_step_reached", "id", "forbidden", "observations", "group_id", "group_reward")
    OLD_VECTOR_FIELD_NUMBER: _ClassVar[int]
    OLD_PICTURES_FIELD_NUMBER: _ClassVar[int]
    OLD_ACTION_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    MAX_STEP_REACHED_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    FORBIDDEN_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    GROUP_ID_FIELD_NUMBER: _ClassVar[int]
    GROUP_REWARD_FIELD_NUMBER: _ClassVar[int]
    old_vector: _containers.RepeatedScalarFieldContainer[float]
    old_pictures: _containers.RepeatedScalarFieldContainer[bytes]
    old_action: _containers.RepeatedScalarFieldContainer[float]
    reward: float
    done: bool
    max_step_reached: bool
    id: int
    forbidden: _containers.RepeatedScalarFieldContainer[bool]
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    group_id: int
    group_reward: float
    def __init__(self, old_vector: _Optional[_Iterable[float]] = ..., old_pictures: _Optional[_Iterable[bytes]] = ..., old_action: _Optional[_Iterable[float]] = ..., reward: _Optional[float] = ..., done: bool = ..., max_step_reached: bool = ..., id: _Optional[int] = ..., forbidden: _Optional[_Iterable[bool]] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., group_id: _Optional[int] = ..., group_reward: _Optional[float] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("shape", "compression", "png", "floats", "channel_mapping", "dimension_properties", "name")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    COMPRESSION_FIELD_NUMBER: _ClassVar[int]
    PNG_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_MAPPING_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    compression: int
    png: bytes
    floats: bytes
    channel_mapping: _containers.RepeatedScalarFieldContainer[int]
    dimension_properties: _containers.RepeatedScalarFieldContainer[int]
    name: str
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., compression: _Optional[int] = ..., png: _Optional[bytes] = ..., floats: _Optional[bytes] = ..., channel_mapping: _Optional[_Iterable[int]] = ..., dimension_properties: _Optional[_Iterable[int]] = ..., name: _Optional[str] = ...) -> None: ...

class Floats(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...

class StepInput(_message.Message):
    __slots__ = ("actions", "old_parameters", "old_is_training", "command", "side_channel")
    class ActionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    OLD_PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    OLD_IS_TRAINING_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    SIDE_CHANNEL_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.ScalarMap[str, bytes]
    old_parameters: OldParameters
    old_is_training: bool
    command: Command
    side_channel: bytes
    def __init__(self, actions: _Optional[_Mapping[str, bytes]] = ..., old_parameters: _Optional[_Union[OldParameters, _Mapping]] = ..., old_is_training: bool = ..., command: _Optional[_Union[Command, str]] = ..., side_channel: _Optional[bytes] = ...) -> None: ...

class OldParameters(_message.Message):
    __slots__ = ("values",)
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.ScalarMap[str, float]
    def __init__(self, values: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Actions(_message.Message):
    __slots__ = ("actions",)
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedCompositeFieldContainer[Action]
    def __init__(self, actions: _Optional[_Iterable[_Union[Action, _Mapping]]] = ...) -> None: ...

class Action(_message.Message):
    __slots__ = ("old", "continuous", "discrete")
    OLD_FIELD_NUMBER: _ClassVar[int]
    CONTINUOUS_FIELD_NUMBER: _ClassVar[int]
    DISCRETE_FIELD_NUMBER: _ClassVar[int]
    old: _containers.RepeatedScalarFieldContainer[float]
    continuous: _containers.RepeatedScalarFieldContainer[float]
    discrete: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, old: _Optional[_Iterable[float]] = ..., continuous: _Optional[_Iterable[float]] = ..., discrete: _Optional[_Iterable[int]] = ...) -> None: ...

class DemoHeader(_message.Message):
    __slots__ = ("api_version", "name", "steps", "episodes", "mean_reward")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    MEAN_REWARD_FIELD_NUMBER: _ClassVar[int]
    api_version: int
    name: str
    steps: int
    episodes: int
    mean_reward: float
    def __init__(self, api_version: _Optional[int] = ..., name: _Optional[str] = ..., steps: _Optional[int] = ..., episodes: _Optional[int] = ..., mean_reward: _Optional[float] = ...) -> None: ...

class DemoStep(_message.Message):
    __slots__ = ("record", "action")
    RECORD_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    record: Record
    action: Action
    def __init__(self, record: _Optional[_Union[Record, _Mapping]] = ..., action: _Optional[_Union[Action, _Mapping]] = ...) -> None: ...
