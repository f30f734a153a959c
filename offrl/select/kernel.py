"""How differently policies act."""

import numpy as np
import torch

PROBES = 1000


def distances(actions: np.ndarray) -> np.ndarray:
    """[K, K] from actions [K, states, dim]: the mean Euclidean distance over states, or for integers, Hamming's."""
    count, states = actions.shape[:2]
    if actions.dtype.kind in "iub":
        labels = np.unique(actions.reshape(count * states, -1), axis=0, return_inverse=True)[1].reshape(count, states)
        agreements = sum((hot := (labels == label).astype(np.float32)) @ hot.T for label in range(labels.max() + 1))
        return 1 - np.asarray(agreements, dtype=float) / states
    by_state = torch.tensor(actions, dtype=torch.float32).transpose(0, 1)
    if actions.shape[2] == 1:
        rows = by_state[..., 0].T.double().contiguous()
        return (torch.cdist(rows, rows, p=1) / states).numpy()
    total = torch.zeros(count, count, dtype=torch.float64)
    for chunk in by_state.split(max(1, 2**22 // count**2)):
        total += torch.cdist(chunk, chunk, compute_mode="donot_use_mm_for_euclid_dist").sum(0)
    return (total / states).numpy()


def where_policies_disagree(actions: np.ndarray, share: float = 0.5) -> np.ndarray:
    """The probe states on which the policies' actions vary most."""
    if actions.dtype.kind in "iub":
        variation = sum(
            (actions != actions[other]).any(-1).mean(0) for other in range(0, len(actions), 1 + len(actions) // 32)
        )
    else:
        variation = actions.var(0).sum(-1)
    return actions[:, np.argsort(-np.asarray(variation), kind="stable")[: max(1, int(share * actions.shape[1]))]]


def typical_distance(matrix: np.ndarray) -> float:
    positive = matrix[matrix > 0]
    return float(np.median(positive)) if positive.size else 1.0
