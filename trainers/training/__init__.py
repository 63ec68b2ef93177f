"""Our own trainer at work: a model, its data and its optimiser, epoch by epoch."""
