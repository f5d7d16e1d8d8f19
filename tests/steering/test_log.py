"""An interview's log repeats it."""

import numpy as np
import pytest

import latentree as lt

ITEMS = np.random.default_rng(0).normal(size=(20, 2))


def test_a_log_gives_the_same_result_and_next_question(tmp_path):
    first = lt.Interview(lt.Clustering(ITEMS), seed=3)
    for _ in range(3):
        first.tell({atom: not answer for atom, answer in first.ask().proposal.items()})
    first.undo()
    first.move(5, None)
    first.name(0, "Mine")
    again = lt.Interview(lt.Clustering(ITEMS), seed=3, log=first.log, path=tmp_path / "a")
    assert again.result().table().equals(first.result().table())
    assert again.ask() == first.ask()
    assert lt.Interview.open(tmp_path / "a").log == first.log


@pytest.mark.parametrize(
    "log", [3, ["tell"], [("shout", {})], [("tell", {"answers": [[[0, 99], True]]})]]
)
def test_what_is_no_log_of_these_items_is_refused(log):
    with pytest.raises(lt.InputError):
        lt.Interview(lt.Clustering(ITEMS), log=log)
