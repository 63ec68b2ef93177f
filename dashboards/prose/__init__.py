"""Sentences: the notes under a table, and the methods paragraph."""
