"""Every setting of our trainer, and what follows from them: a run's settings and its id."""
