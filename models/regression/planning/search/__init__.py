"""Minimising L_E over weights, masks, sizes and noise."""
