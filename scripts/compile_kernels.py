"""Compile the fused kernels for a GPU that need not be there, and print what each would take of it.

python scripts/compile_kernels.py [--capability 90] [NETWORK:MEMBERS ...]
"""

import argparse
import re
import subprocess
from tempfile import NamedTemporaryFile
from types import SimpleNamespace
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from offrl.nn.fused.perceptron import FusedPerceptrons
from offrl.nn.layout import parameter_count
from offrl.report.tables import as_text

NETWORKS = {  # sizes, copies, activation, batch
    "critics": ((14, 256, 256, 1), 2, "relu", 256),
    "cql": ((23, 256, 256, 256, 1), 2, "relu", 7936),
    "bcq": ((23, 400, 300, 6), 1, "relu", 100),
    "vae": ((29, 750, 750, 6), 1, "relu", 1000),
    "dynamics": ((23, 200, 200, 200, 200, 37), 1, "silu", 256),
    "humanoid": ((88, 256, 256, 42), 1, "relu", 256),
    "small": ((4, 64, 64, 1), 2, "relu", 128),
}


def compile_instead_of_running(capability: int, compiled: list[Any]) -> None:
    """Launches then specialise and compile as they would on that GPU, and stop there."""
    target, run = GPUTarget("cuda", capability, 32), JITFunction.run
    driver = SimpleNamespace(get_current_device=int, get_current_stream=int, get_current_target=lambda: target)
    triton.runtime.driver.set_active(driver)
    JITFunction.run = lambda kernel, *args, **options: compiled.append(run(kernel, *args, **options | {"warmup": True}))


def every_launch(name: str, members: int) -> None:
    sizes, copies, activation, batch = NETWORKS[name]
    weights, x = torch.empty(members, copies * parameter_count(sizes)), torch.empty(members, batch, sizes[0])
    fused, each = FusedPerceptrons(weights, sizes, activation, torch.bfloat16), torch.empty(members, 1)
    fused(weights, x)
    for wanted in ((True, False), (False, True), (True, True)):
        given = [tensor.detach().requires_grad_(free) for tensor, free in zip((weights, x), wanted)]
        fused(*given).sum().backward()
    fused.descend(*(torch.empty_like(weights) for _ in range(3)), each, each, 0.9, 0.999)
    fused.track(weights, each)


def usage(kernel: Any) -> tuple[int, int]:
    """Registers for each thread, and the bytes of those that spilled."""
    with NamedTemporaryFile() as binary:
        binary.write(kernel.asm["cubin"])
        binary.flush()
        report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", binary.name], text=True)
    registers, spilled = re.search(r"REG:(\d+) STACK:(\d+)", report).groups()
    return int(registers), int(spilled)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[f"{name}:{m}" for name in NETWORKS for m in (1, 32, 64)])
    parser.add_argument("--capability", type=int, default=90)
    options, kernels, rows = parser.parse_args(), [], []
    compile_instead_of_running(options.capability, kernels)
    for case in options.cases:
        kernels.clear()
        every_launch(case.split(":")[0], int(case.split(":")[1]))
        for kernel in dict.fromkeys(kernels):
            rows.append((case, kernel.name, kernel.metadata.num_warps, kernel.metadata.shared, *usage(kernel)))
    print(as_text(("network:members", "kernel", "warps", "shared bytes", "registers", "spilled bytes"), rows))
