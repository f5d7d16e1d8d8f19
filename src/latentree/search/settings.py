"""How much work a search spends on escaping local optima."""

from typing import NamedTuple


class Level(NamedTuple):
    tries: int  # shakes in a row that may fail, with no sign of a better tree
    patience: int  # and with every sign
    times: float  # shakes may do this many times the work of the first search,
    least: float  # but on small tables at least this much
    rounds: int  # in which each region of a large tree is shaken
    restarts: int  # further searches of the whole tree, from other starts

    def budget(self, work: float) -> float:
        return max(self.times * work, self.least)


LEVELS = {
    "quick": Level(0, 0, 0, 0, 0, 0),
    "normal": Level(1, 20, 1, 1_200, 1, 0),
    "thorough": Level(30, 100, 12, 15_000, 4, 3),
}
