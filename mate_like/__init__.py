"""Fast Gymnasium and PettingZoo environments for teams of agents.

Importing this registers the ids. Each name below is loaded on first use, as `__init__.pyi` lists.
"""

import lazy_loader

from mate_like.registry import register_built_in

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("EvaluationCallback")  # `import *` must not need an extra
__version__ = "0.1.0"

register_built_in()
