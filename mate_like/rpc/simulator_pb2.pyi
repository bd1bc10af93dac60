from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Request(_message.Message):
    __slots__ = ("step", "open", "select", "reset", "read", "render", "pause")
    STEP_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    SELECT_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    PAUSE_FIELD_NUMBER: _ClassVar[int]
    step: bytes
    open: Open
    select: Names
    reset: Reset
    read: Names
    render: int
    pause: bytes
    def __init__(self, step: _Optional[bytes] = ..., open: _Optional[_Union[Open, _Mapping]] = ..., select: _Optional[_Union[Names, _Mapping]] = ..., reset: _Optional[_Union[Reset, _Mapping]] = ..., read: _Optional[_Union[Names, _Mapping]] = ..., render: _Optional[int] = ..., pause: _Optional[bytes] = ...) -> None: ...

class Reply(_message.Message):
    __slots__ = ("arrays", "welcome", "done", "picture", "refusal", "compressed", "changes")
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    WELCOME_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    COMPRESSED_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    arrays: bytes
    welcome: Welcome
    done: bool
    picture: Picture
    refusal: str
    compressed: Compressed
    changes: Changes
    def __init__(self, arrays: _Optional[bytes] = ..., welcome: _Optional[_Union[Welcome, _Mapping]] = ..., done: bool = ..., picture: _Optional[_Union[Picture, _Mapping]] = ..., refusal: _Optional[str] = ..., compressed: _Optional[_Union[Compressed, _Mapping]] = ..., changes: _Optional[_Union[Changes, _Mapping]] = ...) -> None: ...

class Changes(_message.Message):
    __slots__ = ("arrays", "wide")
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    WIDE_FIELD_NUMBER: _ClassVar[int]
    arrays: bytes
    wide: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, arrays: _Optional[bytes] = ..., wide: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Compressed(_message.Message):
    __slots__ = ("arrays", "images")
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    arrays: bytes
    images: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, arrays: _Optional[bytes] = ..., images: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Open(_message.Message):
    __slots__ = ("version", "capabilities", "game", "config", "num_worlds", "threads", "pause_physics", "compress_images")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    NUM_WORLDS_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    PAUSE_PHYSICS_FIELD_NUMBER: _ClassVar[int]
    COMPRESS_IMAGES_FIELD_NUMBER: _ClassVar[int]
    version: int
    capabilities: _containers.RepeatedScalarFieldContainer[str]
    game: str
    config: str
    num_worlds: int
    threads: int
    pause_physics: bool
    compress_images: bool
    def __init__(self, version: _Optional[int] = ..., capabilities: _Optional[_Iterable[str]] = ..., game: _Optional[str] = ..., config: _Optional[str] = ..., num_worlds: _Optional[int] = ..., threads: _Optional[int] = ..., pause_physics: bool = ..., compress_images: bool = ...) -> None: ...

class Welcome(_message.Message):
    __slots__ = ("version", "capabilities", "game")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    version: int
    capabilities: _containers.RepeatedScalarFieldContainer[str]
    game: Game
    def __init__(self, version: _Optional[int] = ..., capabilities: _Optional[_Iterable[str]] = ..., game: _Optional[_Union[Game, _Mapping]] = ...) -> None: ...

class Names(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...

class Reset(_message.Message):
    __slots__ = ("worlds", "keys", "parameters", "states")
    class ParametersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Values
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Values, _Mapping]] = ...) -> None: ...
    WORLDS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    worlds: _containers.RepeatedScalarFieldContainer[int]
    keys: _containers.RepeatedScalarFieldContainer[int]
    parameters: _containers.MessageMap[str, Values]
    states: Values
    def __init__(self, worlds: _Optional[_Iterable[int]] = ..., keys: _Optional[_Iterable[int]] = ..., parameters: _Optional[_Mapping[str, Values]] = ..., states: _Optional[_Union[Values, _Mapping]] = ...) -> None: ...

class Values(_message.Message):
    __slots__ = ("float64",)
    FLOAT64_FIELD_NUMBER: _ClassVar[int]
    float64: bytes
    def __init__(self, float64: _Optional[bytes] = ...) -> None: ...

class Picture(_message.Message):
    __slots__ = ("height", "width", "rgb")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    RGB_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    rgb: bytes
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ..., rgb: _Optional[bytes] = ...) -> None: ...

class Game(_message.Message):
    __slots__ = ("name", "teams", "config", "info", "fields", "parameters", "state_space", "shuffles_agents", "render_fps", "endless", "optional_parameters")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEAMS_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    STATE_SPACE_FIELD_NUMBER: _ClassVar[int]
    SHUFFLES_AGENTS_FIELD_NUMBER: _ClassVar[int]
    RENDER_FPS_FIELD_NUMBER: _ClassVar[int]
    ENDLESS_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    teams: _containers.RepeatedCompositeFieldContainer[Team]
    config: str
    info: _containers.RepeatedCompositeFieldContainer[Field]
    fields: _containers.RepeatedCompositeFieldContainer[Field]
    parameters: _containers.RepeatedCompositeFieldContainer[Parameter]
    state_space: Space
    shuffles_agents: bool
    render_fps: int
    endless: bool
    optional_parameters: _containers.RepeatedCompositeFieldContainer[Parameter]
    def __init__(self, name: _Optional[str] = ..., teams: _Optional[_Iterable[_Union[Team, _Mapping]]] = ..., config: _Optional[str] = ..., info: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., fields: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., parameters: _Optional[_Iterable[_Union[Parameter, _Mapping]]] = ..., state_space: _Optional[_Union[Space, _Mapping]] = ..., shuffles_agents: bool = ..., render_fps: _Optional[int] = ..., endless: bool = ..., optional_parameters: _Optional[_Iterable[_Union[Parameter, _Mapping]]] = ...) -> None: ...

class Team(_message.Message):
    __slots__ = ("name", "size", "observation_space", "action_space", "shared_reward", "individual_ends", "takes_turns", "info")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_SPACE_FIELD_NUMBER: _ClassVar[int]
    ACTION_SPACE_FIELD_NUMBER: _ClassVar[int]
    SHARED_REWARD_FIELD_NUMBER: _ClassVar[int]
    INDIVIDUAL_ENDS_FIELD_NUMBER: _ClassVar[int]
    TAKES_TURNS_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    name: str
    size: int
    observation_space: Space
    action_space: Space
    shared_reward: bool
    individual_ends: bool
    takes_turns: bool
    info: _containers.RepeatedCompositeFieldContainer[Field]
    def __init__(self, name: _Optional[str] = ..., size: _Optional[int] = ..., observation_space: _Optional[_Union[Space, _Mapping]] = ..., action_space: _Optional[_Union[Space, _Mapping]] = ..., shared_reward: bool = ..., individual_ends: bool = ..., takes_turns: bool = ..., info: _Optional[_Iterable[_Union[Field, _Mapping]]] = ...) -> None: ...

class Field(_message.Message):
    __slots__ = ("name", "shape", "dtype", "summary", "of_step")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    OF_STEP_FIELD_NUMBER: _ClassVar[int]
    name: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    dtype: str
    summary: str
    of_step: bool
    def __init__(self, name: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., dtype: _Optional[str] = ..., summary: _Optional[str] = ..., of_step: bool = ...) -> None: ...

class Parameter(_message.Message):
    __slots__ = ("name", "default_value", "low", "high")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    name: str
    default_value: float
    low: float
    high: float
    def __init__(self, name: _Optional[str] = ..., default_value: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class Space(_message.Message):
    __slots__ = ("kind", "shape", "dtype", "low", "high", "entries", "key")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        BOX: _ClassVar[Space.Kind]
        DISCRETE: _ClassVar[Space.Kind]
        MULTI_DISCRETE: _ClassVar[Space.Kind]
        MULTI_BINARY: _ClassVar[Space.Kind]
        DICT: _ClassVar[Space.Kind]
    BOX: Space.Kind
    DISCRETE: Space.Kind
    MULTI_DISCRETE: Space.Kind
    MULTI_BINARY: Space.Kind
    DICT: Space.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    kind: Space.Kind
    shape: _containers.RepeatedScalarFieldContainer[int]
    dtype: str
    low: bytes
    high: bytes
    entries: _containers.RepeatedCompositeFieldContainer[Space]
    key: str
    def __init__(self, kind: _Optional[_Union[Space.Kind, str]] = ..., shape: _Optional[_Iterable[int]] = ..., dtype: _Optional[str] = ..., low: _Optional[bytes] = ..., high: _Optional[bytes] = ..., entries: _Optional[_Iterable[_Union[Space, _Mapping]]] = ..., key: _Optional[str] = ...) -> None: ...
