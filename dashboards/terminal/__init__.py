"""A study's progress, for a terminal."""
