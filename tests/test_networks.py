"""The stacked layers against torch's own."""

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from offrl.engine.runtime import Runtime
from offrl.nn.adam import LONG_ROW, Adam
from offrl.nn.affine import affine
from offrl.nn.gaussian import squashed_sample
from offrl.nn.gru import Extractor
from offrl.nn.layout import layers_of
from offrl.nn.network import Network, Parameters
from offrl.nn.precision import using_precision
from offrl.nn.rng import MemberRng


def rng(*seeds):
    return MemberRng(seeds, torch.device("cpu"))


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(5, 3, 4), (7, 16, 1), (128, 256, 256), (100, 300, 400)])
def test_every_product_path_has_the_plain_values_and_gradients(rows, inputs, outputs):
    torch.manual_seed(0)
    given = [torch.randn(2, *shape, requires_grad=True) for shape in ((rows, inputs), (inputs, outputs), (outputs,))]
    pull = torch.randn(2, rows, outputs)
    ours, plain = affine(*given), given[0].double() @ given[1].double() + given[2][:, None]
    torch.testing.assert_close(ours, plain.float(), atol=2e-4, rtol=1e-4)
    for found, expected in zip(
        torch.autograd.grad(ours, given, pull), torch.autograd.grad(plain, given, pull.double())
    ):
        torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("sizes", "rows", "activation"),
    [
        ((5, 64, 64, 1), 9, "relu"),
        ((5, 128, 128, 3), 256, "relu"),
        ((5, 256, 256, 2), 1024, "relu"),
        ((5, 256, 64, 64, 20), 1024, "silu"),
    ],
)
def test_every_route_through_a_network_is_torchs(sizes, rows, activation, precision):
    network, x = Network(sizes, rng(0, 1), 2, activation), rng(2, 3).normal(rows, 5).requires_grad_()
    pull, weights = rng(4, 5).normal(rows, 2 * sizes[-1]), network.live()
    with using_precision(precision):
        ours = network(x)
    copies = []
    for rows_of_copy in weights.double().chunk(2, 1):
        h = x.double()
        for index, (weight, bias) in enumerate(layers_of(rows_of_copy, sizes)):
            h = (getattr(nn.functional, activation)(h) if index else h) @ weight + bias[:, None]
        copies.append(h)
    found, expected = ([y, *torch.autograd.grad(y, (x, weights), pull)] for y in (ours, torch.cat(copies, 2).float()))
    errors = [((a - b).norm() / b.norm()).item() for a, b in zip(found, expected)]
    # A rounded rectifier near 0 may switch, which changes the gradient by a whole term.
    assert errors[0] < (1e-5 if precision == "float32" else 0.01)
    assert max(errors[1:]) < (1e-3 if precision == "float32" else 0.15 if activation == "relu" else 0.02)


def test_bfloat16_keeps_outputs_in_float32_and_close():
    network, x = Network((5, 128, 128, 1), rng(0, 1), copies=2), rng(2, 3).normal(64, 5)
    with using_precision("bfloat16"):
        rough = network(x)
    assert rough.dtype == torch.float32
    assert 0 < (rough - network(x)).abs().max() < 0.01


@pytest.mark.parametrize("repeats", [1, LONG_ROW])
def test_adam_follows_torch_with_a_rate_per_member(repeats):
    start, rates = torch.tensor([[1.0, -2.0], [3.0, 0.5]]).repeat(1, repeats), [0.1, 0.01]
    ours = Parameters(start.clone())
    optimiser = Adam(ours, 2 * torch.tensor(rates))
    theirs = [row.clone().requires_grad_() for row in start]
    reference = torch.optim.Adam([{"params": [row], "lr": rate} for row, rate in zip(theirs, rates)])
    for _ in range(25):
        optimiser.minimise((ours.live() ** 4).sum(1), torch.full((2,), 0.5))
        reference.zero_grad()
        sum((row**4).sum() for row in theirs).backward()
        reference.step()
    torch.testing.assert_close(ours.weights, torch.stack(theirs).detach())


def test_the_extractor_is_torchs_gru():
    extractor, x, state = Extractor((3, 4, 2), rng(0)), rng(1).normal(5, 6, 3), rng(2).normal(5, 4)
    w_in, b_in, w_state, b_state, w_out, b_out = extractor.weights[0].split([36, 12, 48, 12, 8, 2])
    reference = nn.GRU(3, 4, batch_first=True)
    for parameter, value in zip(reference.parameters(), (w_in.view(3, 12).T, w_state.view(4, 12).T, b_in, b_state)):
        parameter.data = value
    states, last = reference(x[0], state)
    context, ours = extractor(x, state)
    torch.testing.assert_close(ours, last)
    torch.testing.assert_close(context[0], (states @ w_out.view(4, 2) + b_out).tanh())


def test_convolutions_are_torchs_for_each_member():
    network, x = Network((6 * 6 * 2, 3), rng(0, 1), image=(1, 6, 6, 2)), rng(2, 3).normal(4, 72)
    for member in range(2):
        kernels, bias, weight, last = network.weights[member].split([16 * 18, 16, 256 * 3, 3])
        images = x[member].view(4, 6, 6, 2).permute(0, 3, 1, 2)
        features = nn.functional.conv2d(images, kernels.view(16, 2, 3, 3), bias).relu().permute(0, 2, 3, 1).flatten(1)
        torch.testing.assert_close(network(x)[member], features @ weight.view(256, 3) + last)


def test_the_squashed_density_is_torchs():
    output, noise = rng(0).normal(9, 4) / 2, rng(1).normal(9, 2)
    action, log_prob = squashed_sample(output, noise)
    base = torch.distributions.Normal(output[..., :2], output[..., 2:].exp())
    squashed = torch.distributions.TransformedDistribution(base, torch.distributions.TanhTransform())
    torch.testing.assert_close(log_prob[..., 0], squashed.log_prob(action).sum(-1), atol=1e-3, rtol=1e-3)


def test_random_numbers_are_normal_unrelated_and_ignore_company():
    together = rng(0, 1, 2).normal(20_000)
    assert torch.equal(together[1], rng(1).normal(20_000)[0])
    assert stats.kstest(together[0], "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(together) - np.eye(3)).max() < 0.03
    counts = np.bincount(rng(0).below(torch.tensor([[7]]), 14_000)[0])
    assert len(counts) == 7 and stats.chisquare(counts).pvalue > 0.01


def test_the_compiler_can_read_the_precision_by_either_switch():
    with using_precision("float32"):
        assert torch.backends.cuda.matmul.allow_tf32 and torch.get_float32_matmul_precision() == "high"
    assert torch.get_float32_matmul_precision() == "highest"


def test_bfloat16_is_a_default_only_where_the_cpu_has_it(monkeypatch):
    ids = set()
    for has_it, precision in ((True, "bfloat16"), (False, "float32")):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda has_it=has_it: has_it)
        assert Runtime.of("cpu").precision == precision and Runtime.of("cpu", "float32").precision == "float32"
        ids.add(Runtime.of("cpu").precision_id)
    assert len(ids) == 1
