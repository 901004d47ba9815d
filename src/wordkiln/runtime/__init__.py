"""Internal: threads, schedules, memory, progress and option checks."""
