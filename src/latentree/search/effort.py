"""How much work a search spends on escaping local optima."""

from typing import NamedTuple


class Level(NamedTuple):
    patience: int  # shakes in a row that may fail
    times: float  # shakes may do this many times the work of the first search,
    least: float  # but on small tables at least this much,
    extra: float  # and on large ones at most this much more than that search
    rounds: int  # in which each region of a large tree is shaken

    def budget(self, work: float, routes: int) -> float:
        return max(min(self.times * work, work + self.extra) / routes, self.least)


LEVELS = {
    "quick": Level(0, 0, 0, 0, 0),
    "normal": Level(20, 3, 1_500, 6_000, 1),
    "thorough": Level(100, 30, 15_000, 60_000, 5),
}
