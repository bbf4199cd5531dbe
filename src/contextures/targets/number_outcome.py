"""What held-out predictions show about a model of numbers."""

from functools import cached_property

import numpy as np

from contextures.runtime.types import Array
from contextures.targets.digits import amount_text, decimals_for
from contextures.targets.outcome import Outcome, Records, bands
from contextures.targets.records import NumberRecord

_SUSPECT_MISS = 3.0  # times the median miss; one normal error in 23 is larger
_OUTSTANDING_MISS = 5.0  # times the mean miss, since the median is near 0 where labels pile up
_COVERAGES = (0.5, 0.8, 0.9, 0.95)


class NumberOutcome(Outcome):
    usual_exponent = 0.02

    @property
    def predictions(self) -> Array:
        return self.outputs[:, 0]

    @cached_property
    def record(self) -> NumberRecord:
        record = NumberRecord.of(self.predictions, self.truth)
        return record.with_more(self.skipped[:, 0], self.worst_labels(self.skipped))

    def worst_labels(self, outputs: Array) -> Array:
        """Take the far end of the labels' range, since a miss has no other bound."""
        least, most = self.truth.min(), self.truth.max()
        return np.where(outputs[:, 0] > (least + most) / 2, least, most)

    def mistakes(self) -> dict[str, Records]:
        """A residual is the label less the prediction."""
        residuals = self.truth - self.predictions
        in_bands = [
            {
                "rows": len(band),
                "prediction": float(self.predictions[band].mean()),
                "mean": float(residuals[band].mean()),
                "low": float(np.quantile(residuals[band], 0.1)),
                "high": float(np.quantile(residuals[band], 0.9)),
            }
            for band in bands(self.predictions)
        ]
        return {"residuals": in_bands}

    def suspicion(self) -> Array:
        """Return each miss, in units of the median miss at such a prediction."""
        misses = abs(self.predictions - self.truth) / self.record.usual_miss(self.predictions)
        return misses / (np.median(misses) or 1.0)

    def are_doubted(self) -> Array:
        return self.suspicion() > _SUSPECT_MISS

    def stand_out(self) -> Array:
        suspicion = self.suspicion()
        return self.are_doubted() & (suspicion > _OUTSTANDING_MISS * suspicion.mean())

    def trust(self) -> dict[str, Records]:
        """`half_width` is the mean of the rows' own, and `miss` is one bound for all of them."""
        worst = self.worst_labels(self.skipped) - self.skipped[:, 0]
        misses = np.sort(abs(np.concatenate([self.truth - self.predictions, worst])))
        intervals = [
            {
                "coverage": coverage,
                "half_width": float(self.record.half_widths(self.predictions, coverage).mean()),
                "miss": float(misses[self.record.rank(coverage) - 1]),
            }
            for coverage in filter(self.record.allows, _COVERAGES)
        ]
        return {"intervals": intervals}

    def steady_error(self) -> float:
        return float(abs(self.predictions - self.truth).mean())

    def contrast(self, on_tested: float, on_others: float, is_higher: bool) -> str:
        ours, theirs = (
            amount_text(each, decimals_for(self.truth)) for each in (on_tested, on_others)
        )
        return f"the model predicts {ours} for them, and {theirs} for the others"
