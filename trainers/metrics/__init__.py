"""The numbers that our trainer scores a model by."""

SCORES = {"classification": "accuracy", "detection": "map"}  # by task
LABELS = {
    "accuracy": "accuracy (%)",
    "map": "mAP (%)",
    "loss": "loss",
    "train_loss": "training loss",
    "calibration_error": "calibration error (%)",
    "top5_accuracy": "top-5 accuracy (%)",
    "generalisation_gap": "generalisation gap (points)",
    "corruptions": "accuracy under corruptions (%)",
    "frequencies": "accuracy under band noise (%)",
}
# A part of a measure, such as `corruptions.blur`, goes the way of the name before its first dot.
DIRECTIONS: dict[str, str] = {
    "accuracy": "maximize",
    "map": "maximize",
    "loss": "minimize",
    "train_loss": "minimize",
    "calibration_error": "minimize",
    "top5_accuracy": "maximize",
    "generalisation_gap": "minimize",
    "corruptions": "maximize",
    "frequencies": "maximize",
}
