"""Plot learning curves."""

from pathlib import Path
from typing import NamedTuple

from latentree.arrays import Floats
from latentree.errors import InputError
from latentree.runtime.files import atomic_bytes, check_writable

FORMATS = ("png", "svg", "pdf")


class Curves(NamedTuple):
    measure: str
    answers: list[int]
    chosen: Floats  # [run, point]
    random: Floats

    def means(self) -> dict[str, list[float]]:
        return {
            "chosen": self.chosen.mean(axis=0).tolist(),
            "random": self.random.mean(axis=0).tolist(),
        }


def check_plot(path: Path) -> None:
    check_writable(path)
    if path.suffix.lower()[1:] not in FORMATS:
        raise InputError(f"Name the plot with one of the endings {', '.join(FORMATS)}, not {path}.")


def plot_curves(curves: Curves, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and most simulations draw nothing
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(6.4, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    lines = ("Chosen", curves.chosen, "#0072B2", "-"), ("Random", curves.random, "#E69F00", "--")
    for name, runs, colour, style in lines:
        mean = runs.mean(axis=0)
        axes.plot(curves.answers, mean, style, color=colour, marker=".", label=f"{name} questions")
        axes.fill_between(curves.answers, runs.min(0), runs.max(0), color=colour, alpha=0.15, lw=0)
    axes.set(xlabel="Simulated answers", ylabel=curves.measure, xlim=(0, curves.answers[-1]))
    axes.set_title(f"Mean and range of {len(curves.chosen)} runs", loc="left", fontsize=10)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    with atomic_bytes(path) as stream:
        figure.savefig(stream, format=path.suffix.lower()[1:])
