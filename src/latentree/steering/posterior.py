"""Losses, the weight that they give a member, and the distances between members."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats
from latentree.errors import InputError

Votes = NDArray[Any]  # [member, atom] or [member, atom, dimension]

# With beta not given, the person's rate of wrong answers is unknown, with this prior.
ERROR_RATES = np.array([0.002, 0.02, 0.05, 0.1, 0.2, 0.3])
ERROR_PRIOR = np.array([0.35, 0.2, 0.17, 0.15, 0.1, 0.03])

# Of a prediction and an answer. For the last two, an answer is -1 or 1.
LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "zero_one": lambda z, y: np.not_equal(z, y).astype(float),
    "squared": lambda z, y: np.square(y - z),
    "logistic": lambda z, y: np.logaddexp(0, -y * z),
}


def check_beta(beta: Any) -> float | None:
    if beta is None:
        return None
    if isinstance(beta, bool) or not isinstance(beta, numbers.Real) or not float(beta) > 0:
        raise InputError(f"beta must be a positive number, or None to infer it, not {beta!r}.")
    return min(float(beta), 1e6)  # infinity stands for a person who is never wrong


def check_loss(loss: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(loss, str) or loss not in choices:
        raise InputError(f"loss must be {' or '.join(map(repr, choices))}, not {loss!r}.")
    return loss


def log_weight_by_mistakes(answers: int, beta: float | None, options: int = 2) -> Floats:
    """A member's log weight under 0-1 loss, for each number of mistakes from 0 to `answers`.

    With no beta, it is summed over the error rate: a wrong answer is any of the other `options`.
    """
    mistakes = np.arange(answers + 1.0)
    if beta is not None:
        return -beta * mistakes
    wrong, right = np.log(ERROR_RATES / (options - 1)), np.log1p(-ERROR_RATES)
    terms = np.log(ERROR_PRIOR) + mistakes[:, None] * wrong + (answers - mistakes)[:, None] * right
    weights: Floats = np.logaddexp.reduce(terms, axis=1)
    return weights


def distance(first: Votes, second: Votes, diameter: float | None) -> Floats:
    """As [pair of members, atom]: the paper's d without a diameter, and its d^2 with one."""
    if diameter is None:
        apart: Floats = (first != second).reshape(*first.shape[:2], -1).any(axis=2).astype(float)
        return apart
    squares: Floats = np.square(first - second).reshape(*first.shape[:2], -1).sum(axis=2)
    return squares / diameter


def disagreement(votes: Votes, diameter: float | None) -> Floats:
    """Each atom's expected distance between two members: its uncertainty, or 2 var / D."""
    members, atoms = votes.shape[:2]
    if diameter is not None:
        variance: Floats = votes.var(axis=0).reshape(atoms, -1).sum(axis=1)
        return 2 * variance / diameter
    if votes.dtype == bool and votes.ndim == 2:
        share: Floats = votes.mean(axis=0)
        return 2 * share * (1 - share)
    flat = votes.reshape(members * atoms, -1)
    codes = np.unique(flat, axis=0 if flat.shape[1] > 1 else None, return_inverse=True)[1]
    kinds = int(codes.max()) + 1
    cells, counts = np.unique(
        codes.reshape(members, atoms) + kinds * np.arange(atoms), return_counts=True
    )
    agreement: Floats = np.bincount(cells // kinds, (counts / members) ** 2, atoms).astype(float)
    return 1 - agreement
