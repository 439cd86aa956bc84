"""How long rows are kept. A shorter setting waits a day, so that a slip can be put back."""

from collections.abc import Callable, Mapping

import numpy as np
from msgspec import Struct, field

from monitor.clock import DAY
from monitor.config import Config
from monitor.config.schema import LabelTiming
from monitor.domain.arrays import Array
from monitor.domain.model_key import ModelKey

GRACE = DAY
# The key for how long rows stay in the windows. Any other is a model's horizon, and "" the default.
RETENTION = None

Lengths = dict[str | None, int]


class Keeping(Struct):
    in_force: Lengths = field(default_factory=dict)
    configured: Lengths = field(default_factory=dict)
    # When the configured lengths take over, if any is shorter.
    shortens_at: int | None = None

    def horizon(self, model: str) -> int:
        return _length(self.in_force, model)

    def horizons(self, codes: Mapping[ModelKey, int], size: int) -> Array:
        """By model code. A code that is no model's, such as a lone label's, has the longest."""
        horizons = np.full(size, self.longest_horizon)
        for key, code in codes.items():
            horizons[code] = self.horizon(key.name)
        return horizons

    @property
    def longest_horizon(self) -> int:
        return max(length for key, length in self.in_force.items() if key is not RETENTION)

    @property
    def retention(self) -> int:
        return max(self.in_force.values())

    def adopt(self, config: Config, horizon: Callable[[LabelTiming], int], now: int) -> None:
        wanted: Lengths = {name: horizon(own.labels) for name, own in config.models.items()}
        retention = max(horizon(each.labels) + max(each.windows) for each in config.all_settings)
        wanted |= {"": horizon(config.labels), RETENTION: retention}
        keys = wanted.keys() | self.in_force.keys()
        self.in_force = {
            key: max(_length(wanted, key), _length(self.in_force, key)) for key in keys
        }
        if all(self.in_force[key] == _length(wanted, key) for key in keys):
            self.in_force, self.shortens_at = wanted, None
        elif wanted != self.configured:
            self.shortens_at = now + GRACE
        self.configured = wanted

    def advance(self, now: int) -> None:
        if self.shortens_at is not None and now >= self.shortens_at:
            self.in_force, self.shortens_at = self.configured, None


def _length(lengths: Lengths, key: str | None) -> int:
    return lengths.get(key, lengths.get("", 0))
