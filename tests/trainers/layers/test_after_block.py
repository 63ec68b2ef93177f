import copy
import pickle

import pytest
import timm
import torch
import torchvision
from torch import nn

from bandsweep.trainers.layers import WaveletDropout2d, insert


class Spy(nn.Module):
    def forward(self, x):
        self.seen = x
        return x


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def after_blocks(model, layer, names):
    return insert(model, layer, names, "after_block")


def places(model, kind=Spy):
    return [name.rsplit(".", 2)[0] for name, m in model.named_modules() if isinstance(m, kind)]


def unit(channels=3):
    return nn.Sequential(nn.Conv2d(channels, channels, 3, padding=1), nn.ReLU())


def small_model():
    return nn.Sequential(unit(), nn.Sequential(unit(), Residual(unit(), unit()), nn.MaxPool2d(1)))


def vit(**options):
    shape = {"img_size": 16, "patch_size": 4, "embed_dim": 8, "depth": 2, "num_heads": 1}
    return timm.models.VisionTransformer(**shape | options)


def swin(**options):
    shape = {"img_size": 32, "embed_dim": 12, "depths": (2, 2), "num_heads": (1, 1)}
    return timm.models.SwinTransformer(**shape | options, window_size=4)


def convnext(**options):
    return timm.models.ConvNeXt(depths=(2, 1, 1, 1), dims=(8, 8, 8, 8), **options)


@pytest.mark.parametrize(
    ("build", "name", "expected"),
    [
        (small_model, "0", ["0"]),
        (small_model, "0.1", ["0.1"]),
        (small_model, "1", ["1.0", "1.1"]),
        (small_model, "1.1", ["1.1"]),
        (torchvision.models.resnet18, "layer2", ["layer2.0", "layer2.1"]),
        (convnext, "stages.0", ["stages.0.blocks.0", "stages.0.blocks.1"]),
        (vit, "blocks", ["blocks.0", "blocks.1"]),
    ],
)
def test_a_stage_gets_one_layer_for_each_block_and_any_other_module_one(build, name, expected):
    assert places(after_blocks(build(), Spy, name)) == expected


@pytest.mark.parametrize(
    ("build", "size", "block", "index"),
    [
        (convnext, (32, 32), "stages.0", 0),
        (convnext, (40, 40), "stages.0", 0),
        (convnext, (48, 64), "stages.0", 0),
        (vit, (16, 16), "blocks.1", 1),
        (lambda: vit(img_size=8, reg_tokens=4), (8, 8), "blocks.1", 1),  # nine tokens, but 2×2
        (lambda: vit(class_token=False, global_pool="avg"), (16, 16), "blocks.1", 1),
        (lambda: vit(img_size=(8, 32)), (8, 32), "blocks.1", 1),
        (swin, (32, 32), "layers.0", 0),
        (lambda: swin(embed_dim=8), (32, 32), "layers.0", 0),  # all three axes are as long
        (lambda: swin(img_size=(32, 48)), (32, 48), "layers.0", 0),
    ],
)
def test_the_layer_sees_the_maps_that_timm_gives(build, size, block, index):
    model, x = build().eval(), torch.randn(2, 3, *size)
    plain = model(x)
    (maps,) = model.forward_intermediates(x, [index], intermediates_only=True)
    keys = list(model.state_dict())
    after_blocks(model, Spy, block)
    assert torch.allclose(model(x), plain, atol=1e-6) and list(model.state_dict()) == keys
    assert torch.equal([m for m in model.modules() if isinstance(m, Spy)][-1].seen, maps)


def test_class_and_register_tokens_pass_and_each_patch_returns_to_its_place():
    model, x = vit(reg_tokens=2), torch.randn(2, 19, 8)
    plain = model.blocks[0](x)
    changed = after_blocks(model, nn.Tanh, "blocks.0").blocks[0](x)
    assert torch.equal(changed[:, :3], plain[:, :3])
    assert torch.allclose(changed[:, 3:], plain[:, 3:].tanh())


def test_torchvisions_transformer_has_one_class_token():
    model = torchvision.models.VisionTransformer(16, 4, 1, 1, 8, 8)
    after_blocks(model, Spy, "encoder.layers")(torch.randn(2, 3, 16, 16))
    assert model.encoder.layers[0].after_block[0].seen.shape == (2, 8, 4, 4)


def test_a_sequential_block_runs_the_layer_once_and_outside_its_residual():
    model, x = small_model(), torch.randn(2, 3, 5, 5)
    plain = model[1][1](x)
    block = after_blocks(model, nn.Tanh, "1.1")[1][1]
    assert torch.equal(block(x), plain.tanh())
    assert len(block) == 2 and block[-1] is block[1]


class Parallel(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = unit(), unit()

    def forward(self, x):
        return sum(branch(x) for branch in self.children())


def sequence_first():
    return nn.TransformerEncoderLayer(8, 1, 8)


@pytest.mark.parametrize(
    ("build", "shape", "message"),
    [
        (Parallel, (2, 3, 5, 5), "loops over its children"),
        (lambda: nn.Linear(4, 4), (2, 4), r"output of Linear, of shape \(2, 4\)"),
        (lambda: nn.Linear(4, 4), (2, 7, 4), "cannot tell"),
        (lambda: nn.Conv1d(4, 4, 1), (2, 4, 4), "cannot tell"),
        (lambda: nn.LSTM(4, 4), (2, 4, 4), "a tuple"),
        (sequence_first, (17, 4, 8), "cannot tell"),
        (lambda: nn.Sequential(nn.Conv2d(4, 4, 1), nn.Linear(4, 4)), (2, 4, 4, 4), "cannot tell"),
    ],
)
def test_an_output_that_could_be_misread_is_refused(build, shape, message):
    model = after_blocks(nn.Sequential(build()), Spy, "0")
    with pytest.raises(ValueError, match=message):
        model(torch.randn(shape))


@pytest.mark.parametrize("first", ["before_conv", "after_conv", "after_block"])
@pytest.mark.parametrize("second", ["before_conv", "after_conv", "after_block"])
@pytest.mark.parametrize("name", ["0", "0.0", "1"])
def test_an_earlier_layer_is_neither_a_block_nor_a_convolution(first, second, name):
    alone = insert(small_model(), Spy, name, second)
    model = insert(small_model(), unit, ["0", "0.0", "1", "1.0"], first)
    assert places(insert(model, Spy, name, second)) == places(alone)


def test_the_order_of_two_placements_does_not_depend_on_that_of_the_calls():
    conv, x = nn.Conv2d(3, 4, 1), torch.randn(2, 3, 5, 5)
    model = insert(after_blocks(nn.Sequential(copy.deepcopy(conv)), nn.Tanh, "0"), nn.SiLU, "0")
    assert torch.equal(model(x), nn.functional.silu(conv(x)).tanh())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize(("build", "name"), [(small_model, "1"), (vit, "blocks")])
def test_a_copy_runs_its_own_layers(clone, build, name):
    model, x = after_blocks(build(), WaveletDropout2d(0.5), name), torch.randn(2, 3, 16, 16)
    twin, outputs = clone(model), []
    for each in (model, twin):
        torch.manual_seed(1)
        outputs.append(each(x))
    assert torch.equal(*outputs) and not torch.equal(twin.eval()(x), outputs[0])


@pytest.mark.parametrize(
    ("build", "name", "size"), [(small_model, "1", 8), (vit, "blocks", 16), (swin, "layers.0", 32)]
)
def test_a_compiled_model_runs_them_in_one_graph(build, name, size):
    torch.compiler.reset()
    model, x = build().eval(), torch.randn(2, 3, size, size)
    run = torch.compile(lambda model, x: model(x), fullgraph=True, backend="eager")
    plain = run(model, x)
    after_blocks(model, nn.Tanh, name)
    assert torch.equal(run(model, x), model(x)) and not torch.equal(model(x), plain)
