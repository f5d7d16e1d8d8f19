"""A structure of your own: a ranking, learned from pairs. See docs/structures.md."""

import numpy as np

import latentree as lt

MEMBERS = 200
BETA = 3.0  # a member loses a factor of exp(3) in weight for each answer that it gets wrong


class Order(lt.Result):
    def __init__(self, places):
        self.places = places  # [item]: 0 for the first

    def answers(self, atoms):
        return [bool(self.places[i] < self.places[j]) for i, j in atoms]


class Ranking(lt.Structure):
    """The atom (i, j) asks: does i come before j?"""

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


if __name__ == "__main__":
    truth = np.random.default_rng(1).permutation(10)  # a simulated person's order
    interview = lt.Interview(Ranking(10))
    while interview.settled < 0.95 and (question := interview.ask()):
        i, j = question.items
        interview.tell({(i, j): truth[i] < truth[j]})
    print(len(interview.answers), "answers give", interview.result().places, "for", truth)
