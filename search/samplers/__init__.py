"""Optuna's samplers and pruners, and our own `auto`."""
