"""Internal: the training loop, schedules, merging and checkpoints. Nothing here knows a model."""
