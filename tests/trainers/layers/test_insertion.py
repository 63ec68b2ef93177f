import copy
import pickle
from functools import partial

import pytest
import timm
import torch
import torchvision
from torch import nn

from bandsweep.trainers.layers import WaveletDropout1d, WaveletGain2d, insert

SWD = partial(WaveletDropout1d, 0.5)


class Scale(nn.Module):
    """A user's layer with a parameter."""

    def __init__(self):
        super().__init__()
        self.factor = nn.Parameter(torch.tensor(2.0))

    def forward(self, x):
        return x * self.factor


def small_model():
    block = nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 2, 1))
    return nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ReLU(), block)


def count(model, kind):
    return sum(isinstance(module, kind) for module in model.modules())


@pytest.mark.parametrize("placement", ["after_conv", "before_conv"])
@pytest.mark.parametrize(
    ("build", "names", "convolutions"),
    [
        (torchvision.models.resnet18, ["layer3", "layer4"], 10),  # the shortcuts count
        (torchvision.models.mobilenet_v3_small, "features.11", 5),
        (partial(timm.create_model, "convnext_atto"), "stages.1", 7),
        (partial(timm.create_model, "tf_efficientnet_lite0"), "blocks.3.0", 3),
    ],
)
def test_library_models_keep_their_weights_and_evaluation(build, names, convolutions, placement):
    model, x = build().eval(), torch.randn(2, 3, 32, 32)
    plain, state = copy.deepcopy(model), torch.get_rng_state()
    assert insert(model, SWD, names, placement) is model
    assert torch.equal(torch.get_rng_state(), state)
    assert count(model, WaveletDropout1d) == convolutions
    assert list(model.state_dict()) == list(plain.state_dict())
    assert all(map(torch.equal, model.state_dict().values(), plain.state_dict().values()))
    assert torch.equal(model(x), plain(x))
    for layer in model.modules():
        layer.training = isinstance(layer, WaveletDropout1d)
    assert not torch.equal(model(x), plain(x))


def test_placement_is_before_or_after_the_convolution_itself():
    conv, x = nn.Conv2d(3, 4, 1), torch.randn(2, 3, 5, 5)
    before, after = (
        insert(nn.Sequential(copy.deepcopy(conv)), nn.Tanh, "0", placement)
        for placement in ("before_conv", "after_conv")
    )
    assert torch.equal(before(x), conv(x.tanh()))
    assert torch.equal(after(x), conv(x).tanh())


def test_a_lazy_convolution_must_have_been_called():
    model = nn.Sequential(nn.LazyConv2d(4, 1))
    with pytest.raises(ValueError, match="call it once"):
        insert(model, Scale, "0")
    x = torch.randn(2, 3, 5, 5)
    plain = model(x)
    assert torch.equal(insert(model, Scale, "0")(x), plain * 2)


def test_a_gain_layer_counts_as_a_convolution():
    assert count(insert(nn.Sequential(WaveletGain2d(3, 4)), SWD, "0"), WaveletDropout1d) == 1


def test_overlapping_names_insert_once_and_a_second_call_stacks():
    model, x = small_model(), torch.randn(2, 3, 5, 5)
    plain = model(x)
    insert(model, Scale, ["2.2", "2.2"])
    insert(model, Scale(), "2.2")
    assert torch.equal(model(x), plain * 4)
    assert count(insert(small_model(), Scale, ["2", "2.0"]), Scale) == 2


def test_a_users_layer_is_trained_moved_switched_and_saved():
    model = insert(small_model().double().eval(), Scale(), "2")
    first, second = (module for module in model.modules() if isinstance(module, Scale))
    assert (first.factor.dtype, first.training) == (torch.float64, False)
    model.float().train()
    assert (first.factor.dtype, first.training) == (torch.float32, True)
    model(torch.randn(2, 3, 5, 5)).sum().backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    assert len({2.0, first.factor.item(), second.factor.item()}) == 3
    restored, x = insert(small_model(), Scale, "2"), torch.randn(2, 3, 5, 5)
    restored.load_state_dict(model.state_dict())
    assert torch.equal(restored(x), model(x))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_runs_its_own_layers(clone):
    model = insert(small_model(), lambda: WaveletDropout1d(0.5), "2")
    twin, x = clone(clone(model)), torch.randn(2, 3, 5, 5)
    outputs = []
    for each in (model, twin):
        torch.manual_seed(1)
        outputs.append(each(x))
    assert torch.equal(*outputs)
    assert not torch.equal(twin.eval()(x), outputs[0])
    assert torch.equal(twin(x), model.eval()(x))


def test_a_graph_compiled_for_the_plain_model_does_not_serve_the_one_with_layers():
    model, x = small_model(), torch.randn(2, 3, 5, 5)
    run = torch.compile(lambda model, x: model(x), fullgraph=True, backend="eager")
    plain = run(model, x)
    after = insert(copy.deepcopy(model), Scale, "2.2")
    assert torch.equal(run(after, x), plain * 2)
    both = insert(copy.deepcopy(after), Scale, "2.2", "before_conv")
    assert torch.equal(run(both, x), both(x))


def test_models_that_differ_in_p_share_a_compiled_graph():
    run = torch.compile(lambda model, x: model(x), fullgraph=True, backend="eager")
    x = torch.randn(2, 3, 5, 5)
    run(insert(small_model(), SWD, "2"), x)
    other = insert(small_model(), WaveletDropout1d(0), "2")
    with torch.compiler.set_stance("fail_on_recompile"):
        assert torch.equal(run(other, x), other(x))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SWD, ["2", "layer9"]), "not 'layer9'; the choices are: 0, 2$"),
        ((SWD, "2.7"), r"not '2\.7'; the choices are: 2\.0, 2\.2$"),
        ((SWD, "1"), "hold a convolution, not '1'"),
        ((SWD, []), "names must hold at least one"),
        ((SWD, "2", "after"), "placement must be one of .*after_block, not 'after'"),
        ((lambda: None, "2"), "layer must return a torch.nn.Module, not None"),
        (("swd1d", "2"), "layer must be"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_the_model_alone(arguments, message):
    model = small_model()
    with pytest.raises(ValueError, match=message):
        insert(model, *arguments)
    assert repr(model) == repr(small_model())
