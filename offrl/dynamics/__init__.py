"""Models of a task, learned from its logs."""
