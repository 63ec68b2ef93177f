from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from bandsweep.trainers.config.resolve import resolve
from bandsweep.trainers.config.settings import check_value
from bandsweep.trainers.plugins.usercode import UserCode
from bandsweep.trainers.training.loop import train

TINY = {"width": 4, "epochs": 2, "batch_size": 16, "precision": "float32"}


@pytest.fixture
def code(tmp_path):
    return UserCode(tmp_path)


@pytest.fixture
def settle(tmp_path):
    """Check and resolve settings as a fresh reading of a study does; give them with its code."""

    def settle(**given):
        code = UserCode(tmp_path)
        checked = {key: check_value(key, value, tmp_path) for key, value in given.items()}
        return resolve(checked, code), code

    return settle


@pytest.fixture
def start(settle):
    """Start a tiny run, on 48 digits unless other data is given."""

    def start(seed=0, split="validation", checkpoint=None, weights_file=None, **given):
        data = {} if "dataset" in given else {"train_size": 48}
        settings, code = settle(**TINY | data | given)
        files = {"checkpoint": checkpoint, "weights_file": weights_file}
        return train(settings, seed=seed, split=split, code=code, **files)

    return start


@pytest.fixture
def run(start):
    return lambda **given: list(start(**given))


@pytest.fixture
def class_folders():
    """Write noisy images whose brightest channel tells the class."""

    def write(root, count=10, size=(12, 12), classes=("blue", "green", "red"), seed=0):
        rng = np.random.default_rng(seed)
        for name in classes:
            (root / name).mkdir(parents=True)
            for number in range(count):
                pixels = rng.integers(100, size=(size[1], size[0], 3), dtype=np.uint8)
                pixels[..., ["red", "green", "blue"].index(name)] += 150
                Image.fromarray(pixels).save(root / name / f"{number}.png")
        return root

    return write


@pytest.fixture
def voc(tmp_path):
    """Settings for a small VOC tree. Image n holds n % 3 white boxes, each a person with a hand."""
    year = tmp_path / "VOCdevkit" / "VOC2007"
    for folder in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (year / folder).mkdir(parents=True)

    def box(left, top, right, bottom):
        corners = {"xmin": left, "ymin": top, "xmax": right, "ymax": bottom}
        return "<bndbox>" + "".join(f"<{k}>{v}</{k}>" for k, v in corners.items()) + "</bndbox>"

    for number in range(9):
        pixels, objects = np.zeros((48, 64, 3), np.uint8), ""
        for left, top, right, bottom in [(1, 9, 16, 40), (33, 17, 56, 32)][: number % 3]:
            pixels[top - 1 : bottom, left - 1 : right] = 255
            hand = f"<part><name>hand</name>{box(2, 2, 5, 5)}</part>"
            objects += f"<object>{hand}<name>person</name>{box(left, top, right, bottom)}</object>"
        Image.fromarray(pixels).save(year / "JPEGImages" / f"{number}.jpg")
        (year / "Annotations" / f"{number}.xml").write_text(f"<annotation>{objects}</annotation>")
    (year / "ImageSets/Main/trainval.txt").write_text("0\n1\n2\n3\n4\n5\n")
    (year / "ImageSets/Main/test.txt").write_text("6\r\n7\r\n8\r\n")
    model = {"weights": "none", "width": 2, "image_size": 48, "batch_size": 3, "epochs": 1}
    return {"dataset": "voc", "data_dir": ".", "years": 2007, "validation_fraction": 0.5, **model}


@pytest.fixture
def no_decoding(monkeypatch):
    """Fail the test if a whole part of a data set is decoded."""
    monkeypatch.setattr(
        "bandsweep.trainers.data.decoding._visit", lambda *_: pytest.fail("a part was decoded")
    )


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A folder served on loopback, and a cache that no other test shares."""
    folder = tmp_path / "served"
    folder.mkdir()
    monkeypatch.setenv("BANDSWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        Thread(target=http.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{http.server_port}"
        yield SimpleNamespace(folder=folder, url=url)
        http.shutdown()
