"""The sepsis simulator of Oberst and Sontag (2019), as an exact transition matrix."""

from functools import cache, reduce
from itertools import product

import numpy as np
import scipy.sparse

from offrl.envs.tabular import TabularSimulator

VARIABLES = (
    "diabetic",
    "heart_rate",
    "blood_pressure",
    "oxygen",
    "glucose",
    "antibiotics",
    "vasopressors",
    "ventilation",
)
SIZES = (2, 3, 3, 2, 5, 2, 2, 2)
HIDDEN = ("diabetic", "glucose")
NORMAL_VITALS = (1, 1, 1, 2)
HORIZON, ACTIONS = 20, 8
STATES = np.array(list(product(*map(range, SIZES))))


def _moves(size: int, *moves: tuple[int, int, float]) -> np.ndarray:
    """A stochastic matrix from (level, new level, probability); whatever is not listed stays."""
    matrix = np.eye(size)
    for level, new_level, probability in moves:
        matrix[level, level] -= probability
        matrix[level, min(max(new_level, 0), size - 1)] += probability
    return matrix


def _drift(size: int, down: float, up: float) -> np.ndarray:
    return _moves(size, *((level, level + way, p) for level in range(size) for way, p in ((-1, down), (1, up))))


def _vitals(diabetic: int, on: tuple[int, ...], given: tuple[int, ...]) -> np.ndarray:
    """[90, 90] over the four vitals. `on` and `given` are (antibiotics, vasopressors, ventilation)."""
    antibiotics, vasopressors, ventilation = (
        "given" if now else "withdrawn" if before else None for before, now in zip(on, given)
    )
    infection = {"given": _moves(3, (2, 1, 0.5)), "withdrawn": _moves(3, (1, 2, 0.1))}
    heart = infection[antibiotics] if antibiotics else _drift(3, 0.1, 0.1)
    oxygen = {"given": _moves(2, (0, 1, 0.7)), "withdrawn": _moves(2, (1, 0, 0.1)), None: _drift(2, 0.1, 0.1)}[
        ventilation
    ]
    pressure = infection[antibiotics] if antibiotics else np.eye(3) if vasopressors else _drift(3, 0.1, 0.1)
    if vasopressors == "given":
        pressure = pressure @ (_moves(3, (1, 2, 0.9), (0, 1, 0.5), (0, 2, 0.4)) if diabetic else _drift(3, 0, 0.7))
        glucose = _drift(5, 0, 0.5) if diabetic else np.eye(5)
    else:
        pressure = pressure @ _drift(3, (0.05 if diabetic else 0.1) if vasopressors else 0, 0)
        # The original caps the rise at level 1 rather than 4. Published results depend on that, so it stays.
        capped = _moves(5, *((level, to, 0.1) for level in range(5) for to in (level - 1, 1)))
        glucose = _drift(5, 0.3, 0.3) if diabetic else capped
    return reduce(np.kron, (heart, pressure, oxygen, glucose))


@cache
def _transitions() -> scipy.sparse.csr_array:
    rows, columns, chances = [], [], []
    for diabetic, flags, action in product(range(2), range(8), range(ACTIONS)):
        given = action >> 2, action & 1, action >> 1 & 1  # actions order the last two treatments the other way round
        matrix = _vitals(diabetic, (flags >> 2, flags >> 1 & 1, flags & 1), given)
        before, after = np.nonzero(matrix > 1e-12)
        rows.append((720 * diabetic + 8 * before + flags) * ACTIONS + action)
        columns.append(720 * diabetic + 8 * after + 4 * given[0] + 2 * given[1] + given[2])
        chances.append(matrix[before, after])
    entries = np.concatenate(chances), (np.concatenate(rows), np.concatenate(columns))
    return scipy.sparse.csr_array(entries, shape=(len(STATES) * ACTIONS, len(STATES)))


def observed_variables(full_state: bool) -> tuple[str, ...]:
    return tuple(name for name in VARIABLES if full_state or name not in HIDDEN)


def sepsis(full_state: bool = False) -> TabularSimulator:
    abnormal, untreated = (STATES[:, 1:5] != NORMAL_VITALS).sum(1), ~STATES[:, 5:].any(1)
    reward = ((abnormal == 0) & untreated).astype(float) - (abnormal >= 3)
    glucose = np.array([[0.05, 0.15, 0.6, 0.15, 0.05], [0.01, 0.05, 0.15, 0.6, 0.19]])
    vitals = reduce(np.kron, (np.array(p) for p in ([0.25, 0.5, 0.25], [0.25, 0.5, 0.25], [0.2, 0.8])))
    initial = np.concatenate([share * np.kron(vitals, row) for share, row in zip((0.8, 0.2), glucose)]).repeat(8)
    initial *= untreated & (reward == 0)
    observations = STATES[:, [VARIABLES.index(name) for name in observed_variables(full_state)]]
    nothing = np.zeros((len(STATES), ACTIONS))
    return TabularSimulator(
        _transitions(), nothing, reward, reward != 0, initial / initial.sum(), observations, HORIZON
    )


@cache
def planned_actions() -> np.ndarray:
    """The papers' "optimal" policy [S]: planned at γ = 0.99 with endings that do not absorb; ties go to the lowest."""
    task, values = sepsis(), np.zeros((len(STATES), 1))
    while True:
        q = task.backup(values, 0.99, absorbing=False)
        change, values = q.max(1) - values, q.max(1)
        if np.abs(change).max() < 1e-11:
            return (q[..., 0] > values - 1e-9).argmax(1)


def behaviour() -> np.ndarray:
    """SSR's logging policy [S, A]. It averages over what is hidden, so that importance sampling is valid."""
    chosen = np.eye(ACTIONS)[planned_actions()].reshape(*SIZES, ACTIONS)
    average = chosen.mean(tuple(VARIABLES.index(name) for name in HIDDEN), keepdims=True)
    return np.broadcast_to(0.95 * average + 0.05 / ACTIONS, chosen.shape).reshape(-1, ACTIONS)
