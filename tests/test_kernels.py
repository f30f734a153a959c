"""The fused kernels against the plain path: on a GPU if there is one, and otherwise in Triton's interpreter."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from helpers import REPOSITORY, candidate, episodes_of, flat_logs

import offrl.nn.fused
from offrl.dynamics.fitting import Models
from offrl.engine.compiling import compiled, worth_compiling
from offrl.engine.learner import Member
from offrl.engine.runtime import Runtime
from offrl.engine.stepper import Stepper
from offrl.engine.trainer import assemble
from offrl.nn.adam import Adam
from offrl.nn.fused import fuse, plan
from offrl.nn.layout import pieces
from offrl.nn.network import Network, Perceptrons, Target
from offrl.nn.precision import using_precision
from offrl.nn.rng import MemberRng
from offrl.ope.fqe_critics import Choices, Critics, CriticSettings
from offrl.pipeline.candidates import make_candidate

pytest.importorskip("triton")
pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")  # the interpreter, on NaNs

GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if GPU else "cpu")
OTHERS = [("bcq", 6), ("iql", 4), ("cql", 2), ("edac", 2), ("maple", 2)]  # learners, and their fused networks
ROUNDING = 8 if GPU else 1  # the interpreter has no bfloat16, and float16 is that much finer


@pytest.fixture(autouse=True)
def kernels(monkeypatch):
    if not GPU:
        monkeypatch.setattr(offrl.nn.fused, "half_type", lambda device: torch.float16)
        torch.use_deterministic_algorithms(True)  # new tensors then hold NaNs, which show a read of unwritten memory
    yield
    torch.use_deterministic_algorithms(False)
    plan.gradient.cache_clear()


def twins(sizes, activation="relu", copies=1):
    """A fused network, and a plain one with the same weights."""
    fused, plain = (Network(sizes, MemberRng([0, 1], DEVICE), copies, activation) for _ in range(2))
    return with_kernels(fused), plain


def with_kernels(network):
    with using_precision("bfloat16"):
        network.fused = fuse(network.weights, network.sizes, network.activation)
    assert network.fused
    return network


def error(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize(
    ("sizes", "activation", "copies", "rows", "large_tiles"),
    [
        ((14, 256, 256, 1), "relu", 2, 19, False),
        ((16, 256, 256, 256, 6), "relu", 1, 130, True),
        ((17, 400, 300, 3), "relu", 1, 100, True),
        ((3, 300, 64, 17), "silu", 1, 40, True),
        ((23, 200, 200, 200, 200, 37), "silu", 1, 65, True),
        ((88, 64, 64, 64, 2), "relu", 3, 1, False),
    ],
)
def test_outputs_and_gradients_are_the_plain_ones(sizes, activation, copies, rows, large_tiles, monkeypatch):
    if large_tiles:
        monkeypatch.setattr(plan, "ENOUGH_PROGRAMS", 1)
    rng, found = MemberRng([2, 3], DEVICE), []
    x, pull = rng.normal(rows, sizes[0]).requires_grad_(), rng.normal(rows, copies * sizes[-1])
    for network in twins(sizes, activation, copies):
        out = network(x)
        d_x, d_weights = torch.autograd.grad(out, (x, network.take_leaf()), pull)
        found.append([out, network.frozen(x.detach()), d_x, *d_weights.view(2 * copies, -1).split(pieces(sizes), 1)])
    errors = [error(*pair) for pair in zip(*found)]
    assert max(errors[:2]) < 1e-3 * ROUNDING
    # Rounding switches a few rectifiers that lie near 0, and each changes the gradient by a whole term.
    assert max(errors[2:]) < (0.03 * ROUNDING**0.5 if activation == "relu" else 2e-3 * ROUNDING)


def test_the_first_copy_alone_gives_its_inputs_gradient():
    x, found = MemberRng([2], DEVICE).normal(20, 5).expand(2, -1, -1).requires_grad_(), []
    for network in twins((5, 64, 64, 64, 1), "silu", 2):
        found.append((out := network.first(x), *torch.autograd.grad(out.sum(), x)))
    assert max(error(*pair) for pair in zip(*found)) < 2e-3 * ROUNDING


def test_values_in_the_hundreds_keep_their_small_differences():
    fused, plain = twins((5, 64, 64, 1))
    fused.weights[:, -1] = plain.weights[:, -1] = 300.123
    x = MemberRng([2, 3], DEVICE).normal(20, 5)
    torch.testing.assert_close(fused.frozen(x), plain.frozen(x), atol=1e-3 * ROUNDING, rtol=0)


def test_a_nan_shows_in_its_own_member_and_no_other():
    fused, plain = twins((5, 64, 64, 1))
    fused.weights[0, 0] = torch.nan
    out = fused.frozen(x := MemberRng([2, 3], DEVICE).normal(20, 5))
    assert out[0].isnan().all() and error(out[1], plain.frozen(x)[1]) < 1e-3 * ROUNDING


def test_adam_and_the_target_step_as_the_plain_ones_and_keep_the_packed_copy_true():
    lr, tau = torch.tensor([[1e-2, 1e-3], [0.5, 0.1]], device=DEVICE)
    states = []
    for network in twins((3, 70, 65, 64, 2), copies=2):
        target, optimiser, rng = Target(network), Adam(network, lr), MemberRng([2, 3], DEVICE)
        for part in (network, with_kernels(target)) if network.fused else ():
            states.append(part.fused)
        for _ in range(2):
            optimiser.minimise((network.live() * rng.normal_like(network.weights)).sum(1), tau)
            target.track(tau)
        states.append([network.weights, target.weights, optimiser.mean, optimiser.square])
    *packings, fused, plain = states
    torch.testing.assert_close(fused, plain, atol=1e-6, rtol=1e-4)
    for packing in packings:
        expected = []
        for weight, shape in zip(
            packing.weights.view(4, -1).split(pieces((3, 70, 65, 64, 2)), 1)[2:6:2], ((70, 65), (65, 64))
        ):
            padding = 0, (128 if shape[1] > 64 else 64) - shape[1], 0, 128 - shape[0]
            expected.append(torch.nn.functional.pad(weight.view(4, *shape), padding).flatten(1))
        assert torch.cat(expected, 1).type_as(packing.packed).equal(packing.packed.view(4, -1))


def wide_learner(name):
    episodes, shape = episodes_of(flat_logs()), {"hidden": (64, 64), "batch": 12}
    if name == "fqe":
        actions = np.zeros((1, len(episodes.frames), 2), np.float32)
        make = partial(Critics, choices=Choices(actions, np.zeros(1, int)))
        settings = CriticSettings(**shape, standardise="all", lr=1e-3, tau=0.1, gamma=1.0, timed=True)
    elif name == "dynamics":
        make, settings = Models, candidate("mopo", episodes).settings.model.model_copy(update=shape)
    else:
        more = {"bcq": {"vae_hidden": [64, 64], "target_samples": 1}, "maple": {"real_share": 1.0, "horizon": 1}}
        chosen = candidate(name, episodes, **shape, **more.get(name, {}))
        make, settings = chosen.learner, chosen.settings
    learner, rng = assemble(make, episodes, [Member(settings, 0)], 20, DEVICE)
    return learner, partial(Stepper(learner, rng).run, 0, learner.period)


def fused_parts(learner):
    return [name for name, part in learner.parts() if isinstance(part, Perceptrons) and part.fused]


@pytest.mark.parametrize(
    ("name", "networks"),
    [("td3_bc", 4), ("fqe", 2), ("dynamics", 1), *(pytest.param(*case, marks=pytest.mark.slow) for case in OTHERS)],
)
def test_a_compiled_learner_trains_as_the_plain_one(name, networks):
    (learner, cycle), (plain, plain_cycle) = wide_learner(name), wide_learner(name)
    start = {key: tensor.clone() for key, tensor in learner.state().items()}
    with using_precision("bfloat16"):
        fast = compiled(learner, cycle, "inductor" if GPU else "aot_eager")
        torch.testing.assert_close(learner.state(), start, atol=0, rtol=0)
        fast()
    plain_cycle()
    assert len(fused_parts(learner)) == networks
    for key, expected in plain.state().items():
        # Adam's first step is the gradient's sign, so the weights differ wherever a gradient is nearly 0.
        most = 0.5 if key.endswith("weights") else 0.1 * ROUNDING**0.5
        found, expected, before = (
            tensor.float().nan_to_num(posinf=0) for tensor in (learner.state()[key], expected, start[key])
        )
        assert (found - expected).norm() <= most * (expected - before).norm(), key


@pytest.mark.parametrize("fault", ["wrong", "raises"])
def test_a_faulty_kernel_is_found_before_training(fault, monkeypatch, capsys):
    def faulty(self, weights, x):
        if fault == "raises":
            raise RuntimeError("no C compiler")
        return 5 * offrl.nn.mlp.mlp(weights, self.sizes, x)

    monkeypatch.setattr("offrl.nn.fused.perceptron.FusedPerceptrons.__call__", faulty)
    (learner, cycle), (plain, plain_cycle) = wide_learner("bc"), wide_learner("bc")
    with using_precision("bfloat16"):
        compiled(learner, cycle, "aot_eager")()
        plain_cycle()
    assert "without compiling" in capsys.readouterr().err and not fused_parts(learner)
    torch.testing.assert_close(learner.state(), plain.state())


def test_other_shapes_and_float32_take_the_plain_path():
    def fuses(sizes, activation="relu", precision="bfloat16"):
        with using_precision(precision):
            return fuse(Network(sizes, MemberRng([0], DEVICE)).weights, sizes, activation) is not None

    assert fuses((5, 64, 64, 1))
    assert not any(map(fuses, [(5, 64, 1), (5, 32, 64, 1), (128, 64, 64, 1), (5, 64, 64, 65)]))
    assert not fuses((5, 64, 64, 1), "norm_relu") and not fuses((5, 64, 64, 1), precision="float32")


@pytest.mark.parametrize(
    ("members", "steps", "worth"), [(1, 30_000, False), (1, 100_000, True), (64, 5000, False), (64, 30_000, True)]
)
def test_only_work_that_repays_it_is_compiled(members, steps, worth):
    episodes = episodes_of(flat_logs())
    chosen = make_candidate("td3_bc", episodes, Runtime.of("cpu"), steps, 1)
    learner, _ = assemble(chosen.learner, episodes, [Member(chosen.settings, 0)] * members, steps, DEVICE)
    assert worth_compiling(learner, steps) == worth


def test_the_kernels_compile_for_an_h100_without_spilling():
    """The interpreter accepts Python that the compiler refuses."""
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, REPOSITORY / "scripts" / "compile_kernels.py", "critics:64"]
    table = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    assert {row[1] for row in rows} == {f"{name}_kernel" for name in ("pack", "sweep", "gradient", "adam", "track")}
    assert all(int(shared) <= 227 * 1024 and spilled == "0" for *_, shared, _, spilled in rows)
