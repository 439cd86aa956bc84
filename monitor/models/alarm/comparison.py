"""Sets the errors among some predictions against what a reference leads one to expect.

For recall, an error is a miss and a success is a hit. For precision, an error is a false positive
and a success a true negative. Either way the error share is errors / (errors + successes), in which
neither traffic nor prevalence plays a part. Successes are scaled down to the share of errors that
is due at their age, so that young predictions compare fairly with old ones.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from monitor.domain.arrays import Array
from monitor.domain.cells import FN, FP, TN, TP, WAITING_FLAGGED, WAITING_UNFLAGGED

_TINY = 1e-9
# Fewer labels than this on the successes' side are strays, and that side counts as never labelled.
_STRAY_LABELS = 5


@dataclass(frozen=True)
class Signal:
    """The cells that one kind of alarm goes by."""

    error: int
    success: int
    # The other label on the successes' side of the threshold, and on the errors' side.
    beside_success: int
    beside_error: int
    # The predictions on each side.
    success_side: int
    error_side: int


RECALL = Signal(FN, TP, FP, TN, WAITING_FLAGGED, WAITING_UNFLAGGED)
PRECISION = Signal(FP, TN, FN, TP, WAITING_UNFLAGGED, WAITING_FLAGGED)


@dataclass(frozen=True)
class LabelCounts:
    """For the four cells in a signal's order: labels seen, and the predictions they came from.

    Those predictions are each counted by the share of that cell's labels due at their age.
    """

    seen: Array
    exposure: Array

    @classmethod
    def of(cls, signal: Signal, seen: Array, due: Array) -> Self:
        cells = [signal.error, signal.success, signal.beside_success, signal.beside_error]
        made = seen[[signal.success_side] * 3 + [signal.error_side]]
        return cls(seen[cells], made * due[cells])

    def take(self, *where: Array | slice | int) -> "LabelCounts":
        return LabelCounts(self.seen[:, *where], self.exposure[:, *where])

    @cached_property
    def rates(self) -> Array:
        return np.asarray(self.seen / np.maximum(self.exposure, _TINY))

    @cached_property
    def labels_successes(self) -> Array:
        return np.asarray(self.seen[1] + self.seen[2] >= _STRAY_LABELS)

    @cached_property
    def success_rate(self) -> Array:
        """The share of its side that is a success. Where that side has no labels, all of it."""
        _, success, beside, _ = self.rates
        return np.where(self.labels_successes, success / np.maximum(success + beside, _TINY), 1)

    @cached_property
    def tally(self) -> "ErrorTally":
        return ErrorTally(self.seen[0], self.success_rate * self.exposure[0])


@dataclass(frozen=True)
class ErrorTally:
    errors: Array
    successes: Array

    def __getitem__(self, where: Array) -> "ErrorTally":
        return ErrorTally(self.errors[where], self.successes[where])

    def __sub__(self, part: "ErrorTally") -> "ErrorTally":
        return ErrorTally(
            np.maximum(self.errors - part.errors, 0), np.maximum(self.successes - part.successes, 0)
        )

    def sigmas_over(self, share: Array, wobble: Array | float = 0) -> Array:
        return np.asarray((angle(self.share) - angle(share)) / np.sqrt(self.variance + wobble))

    @cached_property
    def rows(self) -> Array:
        return np.asarray(self.errors + self.successes)

    @cached_property
    def share(self) -> Array:
        """With Anscombe's (1948) 3/8, which steadies the variance of its angle."""
        return np.asarray((self.errors + 3 / 8) / (self.rows + 3 / 4))

    @cached_property
    def odds(self) -> Array:
        return np.asarray(self.share / (1 - self.share))

    @cached_property
    def variance(self) -> Array:
        """Of the share's angle, by chance alone."""
        return np.asarray(1 / (self.rows + 1 / 2))


def angle(share: Array) -> Array:
    """The arcsine transform 2 asin √p, whose binomial variance is 1 / n whatever p is."""
    return np.asarray(2 * np.arcsin(np.sqrt(share)))


@dataclass(frozen=True)
class Spans:
    """The labels in each span, by [span, step]."""

    labels: LabelCounts
    # Successes seen, scaled down where they come sooner than errors do.
    successes_due: Array
    # The successes' exposure, had none of them come later than errors do.
    prompt_exposure: Array

    @classmethod
    def of(cls, signal: Signal, seen: Array, due: Array) -> Self:
        blocks = LabelCounts.of(signal, seen, due)
        scale = np.minimum(due[signal.error] / due[signal.success], 1)
        return cls(
            LabelCounts(blocks.seen.cumsum(axis=1), blocks.exposure.cumsum(axis=1)),
            (blocks.seen[1] * scale).cumsum(axis=0),
            blocks.exposure[:2].max(axis=0).cumsum(axis=0),
        )

    def take(self, spans: slice) -> "Spans":
        return Spans(
            self.labels.take(spans), self.successes_due[spans], self.prompt_exposure[spans]
        )

    def tally(self, reference: LabelCounts) -> ErrorTally:
        """Labels that are missing on the successes' side are taken to be the usual successes."""
        (errors, successes, beside, _), exposure = self.labels.seen, self.labels.exposure
        _, success_rate, beside_rate, _ = reference.rates
        usual = np.maximum(success_rate * self.prompt_exposure, _TINY)
        # Rows that got the side's other label are not missing, unless this one has stopped coming.
        instead = np.maximum(beside - beside_rate * exposure[2], 0) * (successes > 0)
        missing = np.maximum(1 - (successes + instead) / usual, 0)
        side = self.successes_due / np.maximum(success_rate, _TINY) + missing * exposure[0]
        side = np.where(reference.labels_successes & (success_rate > 0), side, exposure[0])
        return ErrorTally(errors, reference.success_rate * side)

    def chance_of_rise(self, tally: ErrorTally, limit: Array) -> Array:
        """The variance that makes a rise past `limit` as rare as the binomial deviance says.

        The angle alone understates the evidence in a few errors. The deviance is
        2 Σ observed ln(observed / expected), over the errors and the successes really seen.
        """
        scale = ((self.successes_due + 1) / (self.labels.seen[1] + 1)).clip(1e-3, 1)
        errors, successes = np.maximum(tally.errors - 1 / 2, _TINY), tally.successes / scale + 1 / 2
        odds, rows = limit / (1 - limit) * scale, errors + successes
        deviance = 2 * (
            errors * np.log(errors / odds / successes)
            + rows * np.log(successes * (1 + odds) / rows)
        )
        rise = angle(tally.share) - angle(limit)
        return np.asarray(np.minimum(tally.variance, rise**2 / np.maximum(deviance, _TINY)))

    def review_change(self, reference: LabelCounts) -> tuple[Array, Array]:
        """Bounds on how much more of the errors' side is labelled than was, by its other label."""
        seen, usual = self.labels.seen[3], reference.rates[3] * self.labels.exposure[3]
        chance = 2 * np.sqrt(1 / (seen + 1) + 1 / (reference.seen[3] + 1))
        change = (seen + 1) / (usual + 1)
        is_known = reference.seen[3] >= _STRAY_LABELS
        return (
            np.where(is_known, change * np.exp(-chance), 1),
            np.where(is_known, change * np.exp(chance), 1),
        )
