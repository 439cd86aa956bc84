"""Rolling recall, precision and PPV drift for production classifiers with late labels."""

__version__ = "0.1.0"
