"""Slow, obvious NumPy and SciPy versions of the formulas, as test oracles."""
