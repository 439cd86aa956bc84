"""Windows side by side. numpy takes about as long over one table of cells as over hundreds."""

from collections.abc import Iterable

import numpy as np

from monitor.domain.ratios import Ratios
from monitor.models.snapshot.types import ModelView


class Stack:
    """Every window of some models. Each list and array has an entry for each window."""

    def __init__(self, models: Iterable[ModelView]) -> None:
        places = [(model, name) for model in models for name in model.windows]
        self.models, self.names = [model for model, _ in places], [name for _, name in places]
        self.windows = [model.windows[name] for model, name in places]
        # The rows that ratios come from.
        self.bases = [each.settled or each for each in self.windows]
        self.counts = [each.counts for each in self.bases]
        self.withheld = np.array([each.withheld for each in self.windows])
        self.late_share = np.array([each.late_share for each in self.bases])
        self.row_weights = np.array([each.row_weights for each in self.counts])
        self.ratios = Ratios(np.array([c.operating_cells for c in self.counts]), self.withheld)
        self.baseline_withheld = np.array([each.baseline.withheld for each in self.models])
        cells = np.array([each.baseline.counts.operating_cells for each in self.models])
        self.baseline = Ratios(cells, self.baseline_withheld)
