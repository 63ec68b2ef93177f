"""The numbers that our trainer scores a model by."""

SCORES = {"classification": "accuracy", "detection": "map"}  # by task
LABELS = {"accuracy": "accuracy (%)", "map": "mAP (%)"}
