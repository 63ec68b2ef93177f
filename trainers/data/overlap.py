"""Test images that are training images too, on which a model scores by memory."""

import numpy as np

from ..cache import digest, once_json
from ..declarations.setting import Settings
from ..errors import InputError
from ..plugins.usercode import UserCode
from . import open_data
from .decoding import DECODING_VERSION, check_and_decode, pixel_hashes
from .parts import Subset
from .public import Published

MOST_SHARED = 0.25  # of the test images


def shared_images(settings: Settings, code: UserCode) -> int:
    """How many test images have the pixels of a training image. Too many are an error."""
    data = open_data(settings, code)
    if isinstance(data.train, Published):
        return 0
    train, test = data.train, data.test

    def find() -> list[int]:
        check_and_decode(settings, data)  # decoding leaves the hashes, so one pass serves both
        known, asked = pixel_hashes(train), pixel_hashes(test)
        shared = np.isin(asked, known)
        first = shared.argmax()
        return [int(shared.sum()), int(first), int((known == asked[first]).argmax())]

    key = digest([train.fingerprint, test.fingerprint, DECODING_VERSION])
    count, in_test, in_train = once_json(f"shared/{key}.json", find)
    if count > MOST_SHARED * len(test):
        held = " that were held out" if isinstance(test, Subset) else ""
        raise InputError(
            f"{test.name}: expected test images that are not trained on, but {count} of the "
            f"{len(test)}{held} are training images too. For one, {test.where(in_test)} has the "
            f"pixels of {train.where(in_train)}. Remove the copies"
        )
    return int(count)
