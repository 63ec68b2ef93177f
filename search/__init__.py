"""Running a study: what to train next, where, and what that will cost."""
