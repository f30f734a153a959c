"""One d3rlpy learner at the published sizes, on Hopper's. Prints set-up seconds and updates per second.

python scripts/peers/d3rlpy_peer.py td3_bc|bcq|iql|cql eager|compiled
"""

import sys
import time

import d3rlpy
import numpy as np
import torch

ROWS = 100_000


def configure(name: str, compiled: bool) -> object:
    def widths(**parts: list[int]) -> dict:
        return {f"{part}_encoder_factory": d3rlpy.models.VectorEncoderFactory(sizes) for part, sizes in parts.items()}

    algos = d3rlpy.algos
    bcq = widths(actor=[400, 300], critic=[400, 300], imitator=[750, 750]) | {"batch_size": 100, "n_action_samples": 10}
    cql = widths(actor=[256] * 3, critic=[256] * 3) | {"alpha_learning_rate": 0.0}
    kinds = {"td3_bc": algos.TD3PlusBCConfig, "iql": algos.IQLConfig, "bcq": algos.BCQConfig, "cql": algos.CQLConfig}
    return kinds[name](compile_graph=compiled, **{"bcq": bcq, "cql": cql}.get(name, {}))


if __name__ == "__main__":
    torch.set_float32_matmul_precision("high" if torch.cuda.is_available() else "highest")
    rng = np.random.default_rng(0)
    columns = (rng.uniform(-1, 1, (ROWS, width)).astype(np.float32) for width in (11, 3, 1))
    dataset = d3rlpy.dataset.MDPDataset(*columns, terminals=(np.arange(ROWS) + 1) % 1000 == 0)
    began = time.perf_counter()
    learner = configure(sys.argv[1], sys.argv[2] == "compiled").create(device=torch.cuda.is_available())
    learner.build_with_dataset(dataset)

    def update() -> None:
        learner.update(dataset.sample_transition_batch(learner.batch_size))

    for _ in range(6):
        update()
    set_up, began, updates = time.perf_counter() - began, time.perf_counter(), 0
    while time.perf_counter() - began < 2 or updates % 2:
        update()
        updates += 1
    print(set_up, updates / (time.perf_counter() - began))
