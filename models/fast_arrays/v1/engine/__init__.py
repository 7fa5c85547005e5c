"""Codes a plane of int32, one value in each of 32 lanes at a step. The loops are in `plane`."""
