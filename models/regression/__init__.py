"""Codes for the targets of a regression table, given inputs that both sides know."""

from mixcode.models.regression.assessment import Weights as Weights
