"""Fast Gymnasium and PettingZoo environments for teams of agents.

Importing this registers the ids. Each name below is loaded on first use, as `__init__.pyi` lists.
"""

import lazy_loader

from mate_like.registry import register_built_in
from mate_like.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# `import *` must not need an extra.
__all__.remove("BenchMARLTask")
__all__.remove("EvaluationCallback")

register_built_in()
