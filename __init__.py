"""Hyperparameter search and ablation for spectral regularisers."""
