"""A structure of your own: a ranking, learned from pairs.

Run alone, it interviews a simulated person. With arguments, it is the `latentree` command, which
then knows `Ranking`. So an interview begun by `lt.Interview(Ranking(10), path="a.interview")` goes
on in the browser with `python ranking.py steer --file a.interview`.
"""

import sys

import numpy as np
import pandas as pd

import latentree as lt
from latentree.cli import main

MEMBERS = 200
BETA = 3.0  # a member loses a factor of exp(3) in weight for each answer that it gets wrong


class Order(lt.Result):
    def __init__(self, places):
        self.places = places  # [item]: 0 for the first

    def answers(self, atoms):
        return [bool(self.places[i] < self.places[j]) for i, j in atoms]

    def table(self):
        return pd.DataFrame({"place": self.places + 1})


class Ranking(lt.Structure):
    """Does the first come before the second?

    That is what the atom (i, j) asks. The terminal and the page put it in those words.
    """

    def __init__(self, n_items):
        self.n_items = n_items

    def update(self, committee, answers, new, rng):
        """Each member scores the items. Metropolis steps draw one item's score afresh."""
        if committee is None:
            return {"scores": rng.random((MEMBERS, self.n_items))}
        first, second = np.array([atom for atom, _ in answers]).T
        told = np.array([answer for _, answer in answers])

        def mistakes(scores):
            return ((scores[:, first] < scores[:, second]) != told).sum(axis=1)

        scores = committee["scores"]
        for item in [*range(self.n_items)] * 20:
            trial = scores.copy()
            trial[:, item] = rng.random(MEMBERS)
            accept = np.log(rng.random(MEMBERS)) < BETA * (mistakes(scores) - mistakes(trial))
            scores = np.where(accept[:, None], trial, scores)
        return {"scores": scores}

    def votes(self, committee, atoms, rng):
        first, second = np.array(atoms).T
        return committee["scores"][:, first] < committee["scores"][:, second]

    def result(self, committee, answers):
        return Order(committee["scores"].mean(axis=0).argsort().argsort())

    def dump(self):
        return {"n_items": self.n_items}, {}

    @classmethod
    def restore(cls, settings, arrays):
        return cls(settings["n_items"])


def simulate():
    truth = np.random.default_rng(1).permutation(10)  # a simulated person's order
    interview = lt.Interview(Ranking(10))
    while interview.settled < 0.95 and (question := interview.ask()):
        i, j = question.items
        interview.tell({(i, j): truth[i] < truth[j]})
    print(len(interview.answers), "answers give", interview.result().places, "for", truth)


if __name__ == "__main__":
    main() if sys.argv[1:] else simulate()
