"""Predictions for new rows, with the uncertainty of the noise and of the weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixcode.models.distributions.v1.continuous import Gaussian, StudentT
from mixcode.models.regression.assessment import Conversion
from mixcode.models.regression.planning.objective.lengths import LengthMeter
from mixcode.models.regression.planning.objective.losses import row_variances
from mixcode.models.regression.planning.objective.moments import Moments, Rows
from mixcode.models.regression.planning.search.descent import Candidate, Workspace
from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.perceptron import Floats


class Prediction(NamedTuple):
    mean: Floats
    std: Floats


class Predictor:
    """A fitted hypothesis in the table's own units. It keeps none of the rows."""

    def __init__(self, hypothesis: Hypothesis, meter: LengthMeter, conversion: Conversion) -> None:
        self._hypothesis, self._conversion = hypothesis, conversion
        loss, noise = meter.mean_loss(hypothesis), hypothesis.noise
        candidate = Candidate(Workspace(meter.rows, False), hypothesis.mean, loss, unrounded=True)
        self._covariance = candidate.covariance() * noise.inefficiency
        self._variance_range = loss.variances.min(), loss.variances.max()
        # Student's t may have no variance, so its ratio to the squared scale is measured.
        squares = (candidate.moments.mean - loss.targets) ** 2 + self._doubts(candidate.moments)
        self._inflation = max(float(np.mean(squares / loss.variances)), 1.0) if noise.tail else 1.0

    def predict(self, inputs: ArrayLike) -> Prediction:
        mean, variances, doubts = self._moments(inputs)
        std = np.sqrt(variances * self._inflation + doubts)
        return Prediction(mean, std * self._conversion.unit)

    def distribution(self, inputs: ArrayLike) -> Gaussian | StudentT:
        mean, variances, doubts = self._moments(inputs)
        noise, units = self._hypothesis.noise, self._conversion
        scales = noise.unrounded_scales(variances + doubts) * units.unit
        return noise.distribution(mean, scales, units.accuracy)

    def _moments(self, inputs: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The mean; and in standard units the noise's squared scale, and the doubts."""
        hypothesis, units = self._hypothesis, self._conversion
        rows = Rows(units.standardiser.new_design(inputs))
        log_scales = None if hypothesis.scale is None else Moments(hypothesis.scale, rows).mean
        # An exponential is not to be trusted beyond the rows that it was fitted on.
        variances = row_variances(hypothesis.noise, log_scales).clip(*self._variance_range)
        moments = Moments(hypothesis.mean, rows)
        return units.origin + moments.mean * units.unit, variances, self._doubts(moments)

    def _doubts(self, moments: Moments) -> Floats:
        """The variance that each row's mean owes to the weights."""
        jacobians = moments.jacobians(np.ones(len(moments.mean)))
        parts = (np.einsum("ij,ij->j", self._covariance @ each, each) for each in jacobians)
        return np.hstack([[], *parts]).clip(0)
