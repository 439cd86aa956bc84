"""Rolling recall, precision and PPV drift for production classifiers with late labels."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor import errors
    from monitor.api import Evaluation, InputWarning, evaluate
else:

    def __getattr__(name: str) -> object:
        """Loaded on first use, so that the client and --help do without numpy."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "errors":
            return import_module("monitor.errors")
        return getattr(import_module("monitor.api"), name)


__all__ = ["Evaluation", "InputWarning", "errors", "evaluate"]
__version__ = "0.1.0"
