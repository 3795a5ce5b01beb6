"""Images in memory: their layout, argument validation, and the core's view of their pixels."""
