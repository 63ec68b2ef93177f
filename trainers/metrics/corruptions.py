"""Four common corruptions at three strengths, in the spirit of Hendrycks and Dietterich (2019).

The code and the strengths are ours, so the scores are not those of CIFAR-10-C or ImageNet-C.
"""

import math
from collections.abc import Callable, Iterator
from io import BytesIO

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2.functional import gaussian_blur

STRENGTHS = {
    "noise": (0.04, 0.08, 0.16),  # the standard deviation, where white is 1
    "blur": (0.5, 1.0, 1.5),  # the standard deviation in pixels, at a side of 32
    "jpeg": (50, 25, 10),  # the quality
    "contrast": (0.5, 0.3, 0.15),  # the share that is left
}


def corrupted(pixels: Tensor, noise: Tensor) -> Iterator[tuple[str, Tensor]]:
    """Named copies of B × S × S × 3 bytes. `noise` is standard normal, and of that shape."""
    levels = pixels.float()
    mean = levels.mean((1, 2), keepdim=True)
    changes: dict[str, Callable[[float], Tensor]] = {
        "noise": lambda deviation: levels + 255 * deviation * noise,
        "blur": lambda deviation: _blurred(levels, deviation),
        "jpeg": lambda quality: _compressed(pixels, quality),
        "contrast": lambda share: mean + share * (levels - mean),
    }
    for kind, strengths in STRENGTHS.items():
        for number, strength in enumerate(strengths, 1):
            yield f"{kind}.{number}", changes[kind](strength).round().clamp(0, 255).byte()


def _blurred(levels: Tensor, deviation: float) -> Tensor:
    side = levels.shape[1]
    deviation *= math.sqrt(side / 32)  # in proportion, a photograph would be blurred to nothing
    width = 2 * min(math.ceil(3 * deviation), side - 1) + 1
    blurred: Tensor = gaussian_blur(levels.permute(0, 3, 1, 2), [width, width], [deviation])
    return blurred.permute(0, 2, 3, 1)


def _compressed(pixels: Tensor, quality: float) -> Tensor:
    def through_jpeg(image: np.ndarray) -> np.ndarray:
        Image.fromarray(image).save(file := BytesIO(), "JPEG", quality=int(quality))
        return np.asarray(Image.open(file))

    images = np.stack([through_jpeg(image) for image in pixels.cpu().numpy()])
    return torch.from_numpy(images).to(pixels.device, torch.float32)
