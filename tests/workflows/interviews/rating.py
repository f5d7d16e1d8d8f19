"""A structure with no more than the protocol asks for, whose answers are numbers."""

import latentree as lt
from latentree.cli import main


class Scores(lt.Result):
    def __init__(self, scores):
        self.scores = scores

    def answers(self, atoms):
        return [self.scores[item] for (item,) in atoms]


class Rating(lt.Structure):
    arity, diameter = 1, 1.0

    def __init__(self, n_items):
        self.n_items = n_items

    def check_answer(self, atom, answer):
        return float(answer)

    def update(self, committee, answers, new, rng):
        scores = rng.random((20, self.n_items))
        for (item,), answer in answers:
            scores[:, item] = answer
        return {"scores": scores}

    def votes(self, committee, atoms, rng):
        return committee["scores"][:, [item for (item,) in atoms]]

    def result(self, committee, answers):
        return Scores(committee["scores"].mean(axis=0).round(2))

    @classmethod
    def restore(cls, settings, arrays):
        return cls(4)


if __name__ == "__main__":
    main()
