"""Codes for the targets of a regression table, given inputs that both sides know."""

from mixcode.models.regression.assessment import Assessment, Weights
from mixcode.models.regression.bayes_linear import BayesLinear, TwoPartLinear
from mixcode.models.regression.learner import Learner
from mixcode.models.regression.network import FittedNetwork, Network, Size
from mixcode.models.regression.prediction import Prediction

__all__ = [
    "Assessment",
    "BayesLinear",
    "FittedNetwork",
    "Learner",
    "Network",
    "Prediction",
    "Size",
    "TwoPartLinear",
    "Weights",
]
