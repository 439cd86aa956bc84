"""Reports predictions and labels from inside a model server. Loads neither numpy nor the server."""

from monitor.client.api import Client
from monitor.client.tally import Stats

__all__ = ["Client", "Stats"]
