"""The `bandsweep` command."""
