import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

from bandsweep.trainers.layers import WaveletDropout2d, WaveletGain2d, insert

MANUAL = Path(__file__).parents[3] / "docs" / "layers.md"

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit", "ignore::torch.jit.TracerWarning")

LOAD = """
import sys, torch
images, expected = torch.load("example.pt")
for model in torch.export.load("model.pt2").module(), *map(torch.jit.load, sys.argv[1:]):
    torch.testing.assert_close(model(images), expected, rtol=1e-4, atol=1e-4)
"""


def load_elsewhere(script, *scripted):
    done = subprocess.run([sys.executable, "-c", script, *scripted], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_manuals_exports_load_without_bandsweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)), names)
    images = torch.randn(3, 3, 224, 224)  # another batch size than the example's
    torch.save((images, names["model"].eval()(images)), "example.pt")
    load_elsewhere(LOAD + "assert 'bandsweep' not in sys.modules", "traced.pt", "scripted.pt")


def test_a_gain_layer_is_exported_and_traced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = insert(nn.Sequential(WaveletGain2d(3, 4)), WaveletDropout2d(0.5), "0").eval()
    images = torch.randn(2, 3, 8, 8)
    torch.export.save(torch.export.export(model, (images,)), "model.pt2")
    torch.jit.trace(model, images).save("traced.pt")
    torch.save((images, model(images)), "example.pt")
    load_elsewhere("import bandsweep.trainers.layers" + LOAD, "traced.pt")
