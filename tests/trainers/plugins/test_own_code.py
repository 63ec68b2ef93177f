import gc
import re
import shutil
import weakref
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

from bandsweep.trainers.config.identity import identity
from bandsweep.trainers.data import open_data
from bandsweep.trainers.errors import InputError
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.loop import train
from bandsweep.trainers.training.prepare import prepare

MANUAL = (Path(__file__).parents[3] / "docs" / "own-code.md").read_text()


@pytest.fixture
def examples(tmp_path):
    for name, text in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", MANUAL, re.DOTALL):
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize("name", ["own-model", "own-data", "own-method"])
def test_the_manuals_examples(examples, settle, name):
    study = YAML(typ="safe").load(re.search(f"```yaml\n(name: {name}\n.*?)```", MANUAL, re.S)[1])
    arm = list(study["arms"].values())[-1]
    space = study.get("across", {}) | study.get("search", {}) | arm.pop("search", {})
    losses = []
    for values in product(*space.values()):
        given = study["base"] | arm | dict(zip(space, values, strict=True))
        settings, code = settle(**given)
        assert set(given) <= set(settings)
        prepare(settings, code)
        *_, last = train(settings, seed=0, split="validation", code=code)
        assert last["accuracy"] > 50
        losses.append(last["train_loss"])
    assert len(set(losses)) == len(losses) > 1


@pytest.mark.parametrize(
    ("key", "spec"),
    [("model", "my_model:convnet"), ("dataset", "my_data:bars"), ("method", "my_method:Jitter")],
)
def test_editing_the_source_makes_new_runs(examples, settle, tmp_path, key, spec):
    before = identity(*settle(**{key: spec}))
    assert identity(*settle(**{key: spec})) == before
    with (tmp_path / f"{spec.partition(':')[0]}.py").open("a") as file:
        file.write("edited = True\n")
    assert identity(*settle(**{key: spec})) != before


@pytest.mark.parametrize("given", [{"data_dir": "data"}, {}])
def test_editing_the_data_makes_new_runs_and_moving_it_does_not(settle, tmp_path, given):
    (tmp_path / "arrays.py").write_text(
        "import numpy, pathlib\n"
        "def load(split, data_dir=pathlib.Path(__file__).parent / 'data'):\n"
        "    return list(zip(numpy.load(data_dir / 'x.npy'), [0, 1, 0, 1]))\n"
    )
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data" / "x.npy", np.zeros((4, 8, 8)))
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    before = identity(*settle(dataset="arrays:load", **given))
    np.save(tmp_path / "data" / "x.npy", np.ones((4, 8, 8)))
    assert identity(*settle(dataset="arrays:load", **given)) != before
    assert identity(*settle(dataset="arrays:load", data_dir="copy")) == before


@pytest.mark.parametrize("image", ["folder / f'{n}.png'", "Image.open(folder / f'{n}.png')"])
def test_edits_outside_data_dir_make_new_runs(settle, tmp_path, image):
    (tmp_path / "listed.py").write_text(
        "import pathlib\nfrom PIL import Image\n"
        "folder = pathlib.Path(__file__).parent\n"
        "def load(split, data_dir):\n"
        "    labels = (folder / 'labels.txt').read_text()\n"
        f"    return [({image}, label) for n, label in enumerate(labels)]\n"
    )
    (tmp_path / "data").mkdir()
    for number in range(4):
        Image.new("L", (8, 8), number).save(tmp_path / f"{number}.png")

    def fingerprint(labels):
        (tmp_path / "labels.txt").write_text(labels)
        return open_data(*settle(dataset="listed:load", data_dir="data")).train.fingerprint

    before = fingerprint("abab")
    assert fingerprint("abba") != before
    assert fingerprint("abab") == before
    Image.new("L", (8, 8), 99).save(tmp_path / "3.png")
    assert fingerprint("abab") != before


def test_every_kind_of_item(settle, tmp_path):
    (tmp_path / "kinds.py").write_text(
        """
import numpy as np, pathlib, torch
from PIL import Image
def load(split):
    image = Image.new("RGB", (6, 5), (51, 102, 255))
    image.save(path := pathlib.Path(__file__).with_name("image.png"))
    array = np.array(image)
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    images = [image, path, str(path), array, array / 255, array.tolist(), tensor, tensor / 255]
    return list(zip(images, [3, np.int64(7), torch.tensor(3), 7.0] * 2))
"""
    )
    source = open_data(*settle(dataset="kinds:load"))
    assert {source.train.image(index).getpixel((5, 4)) for index in range(8)} == {(51, 102, 255)}
    assert source.train_labels.tolist() == [0, 1] * 4


def test_a_search_asks_only_for_the_training_split(run, tmp_path):
    (tmp_path / "shy.py").write_text(
        "import numpy\n"
        "def load(split):\n"
        "    assert split == 'train'\n"
        "    return [(numpy.full((8, 8), n / 20), n % 2) for n in range(20)]\n"
    )
    assert len(run(dataset="shy:load", checkpoint=tmp_path / "run.pt")) == 2
    with pytest.raises(InputError, match="AssertionError"):
        run(dataset="shy:load", split="test")


def test_other_peoples_models_train_as_they_are(run, tmp_path):
    (tmp_path / "viewing.py").write_text(
        """
from torch import nn
from torchvision.models import squeezenet1_1
def stock(classes):
    return squeezenet1_1(num_classes=classes)
class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.conv, self.fc = nn.Conv2d(3, 4, 3), nn.Linear(4 * 14 * 14, classes)
    def forward(self, x):
        return self.fc(self.conv(x).view(len(x), -1))
"""
    )
    for given in (
        *({"model": "viewing:Net", "stages": "conv", "method": m} for m in ("swd1d", "sfd2d")),
        {"model": "viewing:stock", "stages": "features.3", "method": "swd2d", "image_size": 32},
    ):
        assert np.isfinite(run(**given, lr=0.001)[-1]["loss"])


FAULTY = """
import numpy as np
from torch import nn
def no_module(classes): return 3
def raises(classes): return 1 / 0
def wrong_size(classes): return nn.Sequential(nn.Flatten(), nn.Linear(5, classes))
def wrong_classes(classes): return nn.Sequential(nn.Flatten(), nn.Linear(768, 2))
def pooling(): return nn.Flatten()
def unseeded(split): return [(np.random.default_rng().random((8, 8)), n % 2) for n in range(9)]
def normalised(split): return [(np.full((8, 8), -1.0), 0)]
def fractions(split): return [(np.zeros((8, 8)), 0.5)]
def generator(split): yield np.zeros((8, 8)), 0
"""


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"model": "faulty:absent"}, "cannot load faulty:absent"),
        ({"model": "faulty:no_module"}, "must return a torch.nn.Module"),
        ({"model": "faulty:raises"}, r"ZeroDivisionError.*faulty\.py, line 5"),
        ({"model": "faulty:wrong_size"}, "fails on a batch of 2×3×16×16"),
        ({"model": "faulty:wrong_classes"}, r"\(2, 10\) for 2 images, not \(2, 2\)"),
        ({"model": "my_model:convnet", "model.dept": 3}, "depth=2.*'dept'"),
        ({"model": "my_model:convnet", "method": "swd1d"}, "stages: name the submodules"),
        ({"model": "my_model:convnet", "method": "swd1d", "stages": "bod"}, "stem, body"),
        ({"method": "faulty:pooling"}, "method: faulty:pooling fails"),
        ({"dataset": "faulty:unseeded"}, "differs between two calls"),
        ({"dataset": "faulty:normalised"}, "item 0.*from 0 to 1"),
        ({"dataset": "faulty:fractions"}, "whole number, not 0.5"),
        ({"dataset": "faulty:generator"}, "such as a list"),
    ],
)
def test_faults_are_found_before_any_run(examples, settle, tmp_path, given, said):
    (tmp_path / "faulty.py").write_text(FAULTY)
    with pytest.raises(InputError, match=said):
        prepare(*settle(**given))


def test_data_is_forgotten_with_the_reading_of_the_study(examples, settle):
    source = weakref.ref(open_data(*settle(dataset="my_data:bars")))
    gc.collect()
    assert source() is None


def test_a_lazy_model_that_comes_in_evaluation_mode_trains_with_its_method(settle, tmp_path):
    (tmp_path / "lazy.py").write_text(
        "from torch import nn\n"
        "def net(classes):\n"
        "    parts = nn.LazyConv2d(2, 3), nn.Flatten(), nn.LazyLinear(classes)\n"
        "    return nn.Sequential(*parts).eval()\n"
    )
    settings, code = settle(model="lazy:net", method="swd1d", stages=0, epochs=1, train_size=48)
    prepare(settings, code)
    # Timing takes steps on the model as it is built, and an idle method would cost nothing.
    assert all(module.training for module in build_model(settings, 10, code).modules())
    (record,) = train(settings, seed=0, split="validation", code=code)
    assert record["train_loss"] > 0
