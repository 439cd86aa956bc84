"""Rolling recall, precision and PPV drift for production classifiers with late labels."""

from typing import TYPE_CHECKING

from monitor import errors

if TYPE_CHECKING:
    from monitor.api import Evaluation, InputWarning, evaluate
else:

    def __getattr__(name: str) -> object:
        """Loaded on first use, so that the client and --help do without numpy."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from monitor import api

        return getattr(api, name)


__all__ = ["Evaluation", "InputWarning", "errors", "evaluate"]
__version__ = "0.1.0"
