"""Benchmarks: run `python -m bench` from the root of the checkout."""
