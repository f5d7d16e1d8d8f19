"""One suite, for every structure."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from ranking import Ranking
from threadpoolctl import threadpool_limits

import latentree as lt
from latentree.steering.selection import RULES
from latentree.workflows.interviews import simulation

ITEMS = 36
GROUPS = np.arange(ITEMS) % 4
X = np.array([[0, 0], [0, 3], [7, 0], [7, 3]])[GROUPS] + np.random.default_rng(0).normal(
    0, 0.5, (ITEMS, 2)
)


class TrueOrder(simulation.Truth):
    def answer(self, atom):
        return atom[0] % 5 * ITEMS + atom[0] < atom[1] % 5 * ITEMS + atom[1]


COLUMNS = [f"q{item}" for item in range(12)]


@cache
def fitted(cells, shape):
    frame = pd.DataFrame(np.frombuffer(cells, bool).reshape(shape)).add_prefix("q")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lt.Notice)
        return lt.LatentTree().fit(frame), frame


def themes(X):
    """A column for each of the first items. Near items get like answers."""
    X, rng = X[: len(COLUMNS)], np.random.default_rng(0)
    alike = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 8) + 0.2 * np.eye(len(X))
    cells = rng.multivariate_normal(np.zeros(len(X)), alike, 300, method="cholesky") > 0
    return lt.Themes(*fitted(cells.tobytes(), cells.shape))


def segmentation(rows):
    """The tree has a latent for each axis of X, seen through three cuts."""

    def cut(rows):
        return np.c_[rows[:, :1] > [1, 3.5, 6], rows[:, 1:2] > [1, 1.5, 2]]

    model, frame = fitted(cut(X).tobytes(), (ITEMS, 6))
    return lt.Segmentation(model, pd.DataFrame(cut(rows), columns=frame.columns))


KINDS = {
    "clustering": (lt.Clustering, simulation.TrueClusters(GROUPS // 2)),
    "classification": (
        lambda X: lt.Classification(X, list("abcd")),
        simulation.TrueClasses(["abcd"[g] for g in GROUPS]),
    ),
    "tagging": (
        lambda X: lt.Tagging(X, ["up", "right"]),
        simulation.TrueTags([[set(), {"up"}, {"right"}, {"up", "right"}][g] for g in GROUPS]),
    ),
    "hierarchy": (lt.Hierarchy, simulation.TruePaths([(g % 2, g) for g in GROUPS])),
    "embedding": (lt.Embedding, simulation.TrueCoordinates(X * [0.3, 1])),
    "themes": (themes, simulation.TrueThemes(dict(zip(COLUMNS, GROUPS % 2, strict=False)))),
    "segmentation": (segmentation, simulation.TrueClusters(GROUPS % 2)),
    "ranking": (lambda X: Ranking(len(X)), TrueOrder()),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


def play(interview, truth, rounds, noise=0.0):
    return simulation.learning_curve(interview, simulation.Expert(truth, noise), [0, rounds], 0)


def state(interview):
    return interview.ask(), interview.settled, interview.answers, interview.contradictions


@pytest.mark.slow
def test_it_learns_and_settles(kind):
    make, truth = kind
    interview = lt.Interview(make(X))
    unsettled = interview.settled
    first, last = play(interview, truth, 70)
    assert last > 0.85 and last >= first
    assert 0 <= unsettled < interview.settled <= 1


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("size", [None, 6])
@pytest.mark.slow
def test_a_question_stands_until_it_is_answered_and_shows_the_current_structure(
    kind, selection, size
):
    structure = kind[0](X)
    interview = lt.Interview(structure, selection=selection, snapshot_size=size)
    asked = set()
    for turn in range(4):
        question = interview.ask()
        assert interview.ask() == question and len(set(question.items)) == (size or structure.arity)
        assert list(question.proposal.values()) == interview.predict(question.proposal)
        assert not asked >= set(question.proposal)
        asked |= set(question.proposal)
        interview.skip() if turn == 1 else interview.tell(question.proposal)


@pytest.mark.slow
def test_undo_gives_back_the_same_question(kind):
    interview, states = lt.Interview(kind[0](X)), []
    for turn in range(15):
        states.append(state(interview))
        interview.skip() if turn % 5 == 2 else interview.tell(interview.ask().proposal)
    while states:
        interview.undo()
        assert state(interview) == states.pop()
    with pytest.raises(lt.InputError, match="nothing to undo"):
        interview.undo()


@pytest.mark.slow
def test_reopening_gives_the_same_state_and_the_same_future(kind, tmp_path):
    make, truth = kind
    stored, kept = lt.Interview(make(X), 3, path=tmp_path / "a"), lt.Interview(make(X), 3)
    for interview in (stored, kept):
        play(interview, truth, 13, noise=0.2)
        interview.undo()
    reopened = lt.Interview.open(tmp_path / "a")
    assert state(reopened) == state(stored) == state(kept)
    for interview in (reopened, kept):
        play(interview, truth, 3)
    assert state(reopened) == state(kept)


@pytest.mark.slow
def test_the_state_follows_from_the_seed_and_the_answers_alone(kind):
    make, truth = kind
    asked = lt.Interview(make(X), 5)
    while len(asked.answers) < 8:
        atom = next(iter(asked.ask().proposal))
        asked.tell(
            {atom: asked.ask().proposal[atom] if truth.answer(atom) is None else truth.answer(atom)}
        )
    with threadpool_limits(2):
        told = lt.Interview(make(X), 5)
        for atom, answer in asked.answers:
            told.tell({atom: answer})
        assert state(told) == state(asked)


@pytest.mark.slow
def test_the_result_agrees_with_every_answer_that_is_not_listed(kind):
    make, truth = kind
    interview = lt.Interview(make(X))
    play(interview, truth, 25, noise=0.3)
    atom, answer = interview.answers[0]
    other = (
        truth.answer(atom)
        if answer != truth.answer(atom)
        else truth.mistake(atom, np.random.default_rng(0))
    )
    interview.tell({atom: other})
    listed = interview.contradictions
    assert (atom, answer) in listed or (atom, other) in listed
    agreed = [told for told in interview.answers if told not in listed]
    assert interview.predict(a for a, _ in agreed) == [told for _, told in agreed]


@pytest.mark.slow
def test_answers_told_up_front_count(kind):
    make, truth = kind
    structure, rng = make(X), np.random.default_rng(0)
    atoms = [a for _ in range(250) for a in structure.atoms(structure.draw(structure.arity, rng))]
    interview = lt.Interview(structure)
    interview.tell({atom: truth.answer(atom) for atom in atoms if truth.answer(atom) is not None})
    assert truth.score(interview) > 0.88
    interview.undo()
    assert interview.answers == []


def test_malformed_answers_are_refused_before_anything_is_written(kind, tmp_path):
    interview = lt.Interview(kind[0](X), path=tmp_path / "a")
    question = interview.ask()
    atom, answer = next(iter(question.proposal.items()))
    before = (tmp_path / "a").read_bytes()
    bad_atoms = [
        3,
        "ab",
        (),
        atom * 3,
        *((first, *atom[1:]) for first in (-1, ITEMS, 1.5, "1", None)),
    ]
    for told in [
        *({atom: answer, bad: answer} for bad in bad_atoms),
        *({atom: bad} for bad in (None, np.nan, [1], object())),
        {},
        [atom],
    ]:
        with pytest.raises(lt.InputError):
            interview.tell(told)
    assert (tmp_path / "a").read_bytes() == before and interview.ask() == question


@pytest.mark.parametrize(
    "rows", [X[:2], X[:4], np.ones((4, 3)), np.c_[X[:4], np.zeros(4)]], ids=str
)
@pytest.mark.parametrize("size", [None, 5])
@pytest.mark.slow
def test_tiny_and_degenerate_tables_run_out_of_questions(kind, rows, size):
    interview = lt.Interview(kind[0](rows), snapshot_size=size)
    for _ in range(20):
        if question := interview.ask():
            interview.tell(question.proposal)
    assert interview.ask() is None and 0 <= interview.settled <= 1
    assert isinstance(interview.result(), lt.Result)
    with pytest.raises(lt.InputError, match="no question"):
        interview.skip()


@pytest.mark.slow
def test_large_snapshots_run_out_without_listing_them_all():
    interview = lt.Interview(lt.Clustering(X), snapshot_size=15)
    interview.tell({(i, j): GROUPS[i] == GROUPS[j] for i in range(ITEMS) for j in range(i)})
    assert interview.ask() is None


@pytest.mark.parametrize("name", list(KINDS)[:5])
@pytest.mark.slow
def test_a_mixed_frame_gives_each_item_a_confidence_and_a_row(name, tmp_path, quietly):
    make, truth = KINDS[name]
    frame = pd.DataFrame({"a": X[:, 0] * 1e4, "b": X[:, 1], "c": np.array(list("wxyz"))[GROUPS]})
    frame["note"] = [
        f"a remark about {['cats', 'dogs', 'ships', 'cars'][g]}, number {n}"
        for n, g in enumerate(GROUPS)
    ]
    frame.loc[::7, ["b", "c"]] = np.nan
    interview = lt.Interview(make(frame), path=tmp_path / "a")
    play(interview, truth, 5)
    result = interview.result()
    assert (
        result.confidence.shape == (ITEMS,)
        and 0 <= result.confidence.min() <= result.confidence.max() <= 1
    )
    pd.testing.assert_frame_equal(
        lt.Interview.open(tmp_path / "a").result().table(), result.table()
    )


@pytest.mark.parametrize("name", ["themes", "segmentation"])
@pytest.mark.slow
def test_a_steered_tree_gives_each_item_a_confidence_and_a_row_and_keeps_its_model(name, tmp_path):
    make, truth = KINDS[name]
    interview = lt.Interview(make(X), path=tmp_path / "a")
    play(interview, truth, 12)
    result, reopened = interview.result(), lt.Interview.open(tmp_path / "a").result()
    assert len(result.table()) == interview.structure.n_items
    assert result.table().confidence.between(0, 1).all()
    pd.testing.assert_frame_equal(reopened.table(), result.table())
    assert reopened.model.summary() == result.model.summary()
