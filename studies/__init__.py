"""A study as it is written, as it is stored, and as it is read back."""
