"""Counters that rows can be added to and taken from exactly."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from monitor.config.schema import SERVED, Threshold
from monitor.domain.arrays import Array, grown
from monitor.domain.cells import CELL_COUNT, CELLS, POSITIVE, STATES, cell_of, is_flagged
from monitor.domain.events import UNIT_WEIGHT
from monitor.domain.grid import Grid
from monitor.domain.periods import PeriodStarts
from monitor.domain.ratios import Ratios, Withheld
from monitor.ledger.row_set import RowSet
from monitor.models.labels.fairness import Unfair, unfairness

CALIBRATION_BINS = 10
_TENTHS = np.arange(CALIBRATION_BINS) / CALIBRATION_BINS


def _rounded(values: Array) -> Array:
    return np.rint(values).astype(np.int64)


@lru_cache(maxsize=64)
def _decile_places(grid: Grid) -> Array:
    """For each bin and state, its place in a table by state and tenth."""
    tenth = _TENTHS[1:].searchsorted(np.append(-np.inf, grid.edges)[:, None], "right")
    return np.asarray((np.arange(STATES) * CALIBRATION_BINS + tenth).ravel())


class ScoreCounts:
    """Weight by score bin, and at the operating threshold rows and each segment's weight."""

    _SUMS = (
        "bins",
        "served",
        "rows",
        "weighted_rows",
        "excess_weight",
        "decile_scores",
        "squared_scores",
    )

    def __init__(
        self,
        grid: Grid,
        threshold: Threshold,
        segments: Sequence[str] = (),
        flags_low: bool = False,
    ) -> None:
        edges = self.edges = grid.edges
        self.grid, self.threshold, self.flags_low = grid, threshold, flags_low
        self.bins = np.zeros((len(edges) + 1, STATES), np.int64)
        self._below: Array | None = None
        self._operating: Array | None = None
        # Weight by cell, where the operating point is the served decisions.
        self.served = np.zeros(CELLS, np.int64)
        self.rows = np.zeros(CELLS, np.int64)
        self.weighted_rows = 0
        # By cell, the sum of weight times its excess over 1, which is too large for integers.
        self.excess_weight = np.zeros(CELLS)
        self.segments = {name: np.zeros((0, *CELLS), np.int64) for name in segments}
        # For calibration, which only scores from 0 to 1 can have: weight times score, by state and
        # tenth of the range, and weight times its square, by state.
        self._are_probabilities = (edges[0], edges[-1]) == (0, 1) and not flags_low
        self.decile_scores = np.zeros((STATES, CALIBRATION_BINS), np.int64)
        self.squared_scores = np.zeros(STATES, np.int64)

    def emptied(self) -> "ScoreCounts":
        return ScoreCounts(self.grid, self.threshold, list(self.segments), self.flags_low)

    def plus(self, other: "ScoreCounts") -> "ScoreCounts":
        """Without segments, whose codes need not agree."""
        total = ScoreCounts(self.grid, self.threshold, (), self.flags_low)
        for name in self._SUMS:
            setattr(total, name, getattr(self, name) + getattr(other, name))
        return total

    @property
    def ranked_bins(self) -> Array:
        """From the least positive scores to the most."""
        return self.bins[::-1] if self.flags_low else self.bins

    @property
    def below(self) -> Array:
        """Weight by state, in each bin and all lower ones."""
        if self._below is None:
            self._below = self.bins.cumsum(axis=0)
        return self._below

    @property
    def deciles(self) -> Array:
        """Weight by state and tenth of the range."""
        if not self._are_probabilities:
            return np.zeros((STATES, CALIBRATION_BINS), np.int64)
        starts = self.edges.searchsorted(_TENTHS) + 1
        return np.add.reduceat(self.bins, starts).T

    @property
    def effective_positives(self) -> Array:
        """How many unweighted positives would pin recall down as well, erring on the low side."""
        cells = self.operating_cells
        labelled = slice(POSITIVE + 1)
        # Kish's effective sample size (Kish 1965) is Σw / (Σw² / Σw). The divisor is taken from
        # the heaviest cell, so that many light rows cannot hide a few heavy ones.
        typical = UNIT_WEIGHT + self.excess_weight / np.maximum(cells, 1)
        heaviest = typical[:, labelled].max(initial=0, where=cells[:, labelled] > 0)
        return np.asarray(cells[:, POSITIVE].sum() / max(heaviest, 1))

    @property
    def row_weights(self) -> Array:
        """By flattened cell, what a row typically weighs: Σw² / Σw, or that of its side if more.

        So a cell that no heavy row has reached yet allows for one.
        """
        if not self.weighted_rows:
            return np.full(CELL_COUNT, float(UNIT_WEIGHT))
        cells = self.operating_cells * [1, 1, 0]
        excess = np.where(cells > 0, self.excess_weight, 0)
        of_side = excess.sum(axis=1) / np.maximum(cells.sum(axis=1), 1)
        typical = np.maximum(excess / np.maximum(cells, 1), of_side[:, None])
        return np.asarray(np.maximum(UNIT_WEIGHT + typical, 1).ravel())

    @property
    def unfairness(self) -> Unfair | None:
        return unfairness(self.rows, self.weighted_rows != 0)

    def bin_of(self, score: Array) -> Array:
        return self.grid.bins(score, self.flags_low)

    def add(self, rows: RowSet, sign: int) -> None:
        cell = self.add_scores(
            rows.score,
            rows.state,
            rows.flagged_at(self.threshold, self.flags_low),
            rows.weight,
            sign,
        )
        for name in self.segments:
            value = rows.segment(name)
            table = self.segments[name] = grown(self.segments[name], (int(value.max()) + 1,))
            np.add.at(table.reshape(-1), value * CELL_COUNT + cell, sign * rows.weight)

    def add_scores(
        self, score: Array, state: Array, flagged: Array, weight: Array, sign: int = 1
    ) -> Array:
        """Returns each row's cell."""
        place, signed = self.bin_of(score) * STATES + state, sign * weight
        np.add.at(self.bins.reshape(-1), place, signed)
        self._below = self._operating = None
        cell = cell_of(flagged, state).astype(np.intp)
        if self.threshold == SERVED:
            np.add.at(self.served.reshape(-1), cell, signed)
        self.rows += sign * np.bincount(cell, minlength=CELL_COUNT).reshape(CELLS)
        if weighted := int(np.count_nonzero(signed != sign * UNIT_WEIGHT)):
            self.weighted_rows += sign * weighted
            excess = np.bincount(cell, weight * (weight - float(UNIT_WEIGHT)), CELL_COUNT)
            self.excess_weight += sign * excess.reshape(CELLS)
        if self._are_probabilities:
            # Rows from before a change of score_range can lie outside it.
            score = score.clip(0, 1)
            weighed = signed * score
            np.add.at(
                self.decile_scores.reshape(-1),
                _decile_places(self.grid).take(place),
                _rounded(weighed),
            )
            np.add.at(self.squared_scores, state.astype(np.intp), _rounded(weighed * score))
        return cell

    @property
    def operating_cells(self) -> Array:
        if isinstance(self.threshold, str):
            return self.served
        if self._operating is None:
            self._operating = self.cells_at([self.threshold])[0]
        return self._operating

    def cells_at_points(self, points: tuple[Threshold, ...]) -> Array:
        """The served decisions may be the last of the points."""
        thresholds, _ = _points_beside(points, self.threshold, self.flags_low)
        return np.concatenate([self.cells_at(thresholds), self.served[None]])[: len(points)]

    def ratios_at(
        self, points: tuple[Threshold, ...], withheld: Withheld = Withheld.NOTHING
    ) -> Ratios:
        return ratios_at_points([self], [points], np.array([withheld]))

    def cells_at(self, thresholds: Sequence[float] | Array) -> Array:
        """A table of cells for each threshold, all of which must be edges."""
        return self.cells_at_places(self.edges.searchsorted(thresholds))

    def cells_at_places(self, places: Array) -> Array:
        """For edges that are given by their places in the grid."""
        unflagged = self.below.take(places, axis=0)
        # With the tables last in memory, each step runs along all of them at once.
        cells = np.array([unflagged.T, self.below[-1, :, None] - unflagged.T]).transpose(2, 0, 1)
        return cells[:, ::-1] if self.flags_low else cells


def ratios_at_points(
    counts: Sequence[ScoreCounts], points: Sequence[tuple[Threshold, ...]], withheld: Array
) -> Ratios:
    """Each of the counts at its own points, one after another."""
    pairs, sizes = list(zip(counts, points, strict=True)), list(map(len, points))
    operating = Ratios(np.array([each.operating_cells for each in counts]))
    return Ratios.across(
        np.concatenate([each.cells_at_points(own) for each, own in pairs]),
        np.concatenate([_points_beside(own, c.threshold, c.flags_low)[1] for c, own in pairs]),
        operating.one_sided.repeat(sizes),
        withheld.repeat(sizes),
    )


@lru_cache(maxsize=256)
def _points_beside(
    points: tuple[Threshold, ...], operating: Threshold, flags_low: bool
) -> tuple[Array, Array]:
    """The thresholds among the points, and whether each point flags more than the operating one."""
    thresholds = np.array([each for each in points if not isinstance(each, str)])
    # With served decisions, any threshold may flag rows from both sides.
    flags_more = np.ones(len(thresholds), bool)
    if not isinstance(operating, str):
        flags_more = ~is_flagged(thresholds, operating, flags_low)
    return thresholds, np.append(flags_more, False)[: len(points)]


class PeriodCounts:
    """Cells at the operating threshold, for each period of prediction time."""

    def __init__(self, period_starts: PeriodStarts, threshold: Threshold, flags_low: bool) -> None:
        self._period_starts, self._threshold, self._flags_low = period_starts, threshold, flags_low
        self.cells: dict[int, Array] = {}

    def emptied(self) -> "PeriodCounts":
        return PeriodCounts(self._period_starts, self._threshold, self._flags_low)

    def add(self, rows: RowSet, sign: int) -> None:
        starts = self._period_starts(int(rows.time.min()), int(rows.time.max()))
        tables = np.zeros((len(starts), *CELLS), np.int64)
        cell = cell_of(rows.flagged_at(self._threshold, self._flags_low), rows.state)
        place = starts[1:].searchsorted(rows.time, "right") * CELL_COUNT + cell
        np.add.at(tables.reshape(-1), place, sign * rows.weight)
        used = tables.any(axis=(1, 2))
        for key, table in zip(starts[used].tolist(), tables[used], strict=True):
            self.cells[key] = self.cells.get(key, 0) + table
            if not self.cells[key].any():
                del self.cells[key]
