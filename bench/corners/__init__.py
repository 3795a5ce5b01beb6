"""Grids over operations, options, sizes and shapes, which show where speed falls off."""
