"""Refits the networks that score the candidates of `objects`."""
