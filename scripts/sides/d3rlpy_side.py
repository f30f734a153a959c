"""One d3rlpy learner at the published sizes, on Hopper's shapes. FQE evaluates a TD3+BC policy.

python scripts/sides/d3rlpy_side.py td3_bc|bcq|iql|cql|fqe eager|compiled
"""

import sys
import time
from typing import Any

import d3rlpy
import numpy as np
import torch
from turns import take_turns

ROWS = 100_000
GPU = torch.cuda.is_available()


def build(name: str, compiled: bool, dataset: Any) -> Any:
    def widths(**parts: list[int]) -> dict:
        return {f"{part}_encoder_factory": d3rlpy.models.VectorEncoderFactory(sizes) for part, sizes in parts.items()}

    algos = d3rlpy.algos
    bcq = widths(actor=[400, 300], critic=[400, 300], imitator=[750, 750]) | {"batch_size": 100, "n_action_samples": 10}
    cql = widths(actor=[256] * 3, critic=[256] * 3) | {"alpha_learning_rate": 0.0}
    kinds = {"td3_bc": algos.TD3PlusBCConfig, "iql": algos.IQLConfig, "bcq": algos.BCQConfig, "cql": algos.CQLConfig}
    if name == "fqe":
        learner = d3rlpy.ope.FQE(build("td3_bc", False, dataset), d3rlpy.ope.FQEConfig(batch_size=256), device=GPU)
    else:
        learner = kinds[name](compile_graph=compiled, **{"bcq": bcq, "cql": cql}.get(name, {})).create(device=GPU)
    learner.build_with_dataset(dataset)
    return learner


if __name__ == "__main__":
    torch.set_float32_matmul_precision("high" if GPU else "highest")
    rng = np.random.default_rng(0)
    columns = (rng.uniform(-1, 1, (ROWS, width)).astype(np.float32) for width in (11, 3, 1))
    logs = d3rlpy.dataset.MDPDataset(*columns, terminals=(np.arange(ROWS) + 1) % 1000 == 0)
    began = time.perf_counter()
    peer = build(sys.argv[1], sys.argv[2] == "compiled", logs)

    def advance(updates: int = 2) -> int:
        for _ in range(updates):
            losses = peer.update(logs.sample_transition_batch(peer.batch_size))  # floats, so it waits for the device
            assert np.isfinite(list(losses.values())).all()
        return updates

    advance(6)  # it compiles and captures over its first few updates
    take_turns(advance, began)
