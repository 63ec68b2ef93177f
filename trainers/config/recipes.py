"""Ways of training, mostly the papers', which give other settings their defaults."""

from ..declarations.setting import Settings

_CIFAR10: Settings = {
    "epochs": 182,
    "batch_size": 128,
    "optimizer": "sgd",
    "lr": 0.1,
    "momentum": 0.9,
    "weight_decay": 1e-4,
    "schedule": "step",
    "milestones": (90, 136),
    "lr_drop": 0.1,
    "warmup_steps": 0,
    "crop": "pad",
    "flip": True,
}
_TIMM: Settings = {
    **_CIFAR10,
    "epochs": 100,
    "optimizer": "adamw",
    "lr": 1e-3,
    "weight_decay": 0.05,
    "schedule": "cosine",
    "milestones": (50, 75),  # only used if `schedule` is set to step
    "warmup_steps": 500,
    "crop": None,  # by the size of the data's images
}

RECIPES: dict[str, Settings] = {
    "cifar10": _CIFAR10,
    "cifar100": {
        **_CIFAR10,
        "epochs": 200,
        "weight_decay": 5e-4,
        "milestones": (60, 120, 160),
        "lr_drop": 0.2,
    },
    "imagenet": {
        **_CIFAR10,
        "epochs": 450,
        "milestones": (75, 150, 225, 300, 375),
        "crop": "resized",
        "image_size": 224,
    },
    "voc": {
        **_CIFAR10,
        "epochs": 12,
        "batch_size": 2,
        "lr": 0.00125,
        "milestones": (9,),
        "image_size": 600,
    },
    "lenet": {
        **_CIFAR10,
        "epochs": 200,
        "optimizer": "adam",
        "lr": 1e-3,
        "weight_decay": 1e-5,
        "schedule": "constant",
        "milestones": (100, 150),  # only used if `schedule` is set to step
        "image_size": 32,
    },
    "timm": _TIMM,
    "finetune": {
        **_TIMM,
        "epochs": 20,
        "batch_size": 64,
        "lr": 2e-4,
        "milestones": (10, 15),
        "warmup_steps": 0,
    },
}
