"""Codes for the targets of a regression table, given inputs that both sides know."""

from mixcode.models.regression.assessment import Assessment as Assessment
from mixcode.models.regression.assessment import Weights as Weights
from mixcode.models.regression.bayes_linear import BayesLinear as BayesLinear
from mixcode.models.regression.bayes_linear import TwoPartLinear as TwoPartLinear
from mixcode.models.regression.learner import Learner as Learner
from mixcode.models.regression.network import FittedNetwork as FittedNetwork
from mixcode.models.regression.network import Network as Network
from mixcode.models.regression.network import Size as Size
from mixcode.models.regression.prediction import Prediction as Prediction
