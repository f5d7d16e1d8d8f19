import io
import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import latentree as lt
from latentree.report.charts import plots
from tests.report.drawn import HOSTILE, made_up_support, random_model, renamed, settled

matplotlib.use("agg")

KINDS = [
    "sizes",
    "profiles",
    "information",
    "assignment",
    "links",
    "residuals",
    "fits",
    "outcomes",
    "covariates",
]


@pytest.fixture(autouse=True)
def closed_and_silent(caplog):
    """matplotlib logs its complaints about fonts, where the warning filter does not see them."""
    yield
    pyplot.close("all")
    assert not caplog.get_records("call")


def frames_of(model):
    frame = next(model.sample(600, seed=0))
    frame["$age"] = np.random.default_rng(0).normal(40, 10, len(frame))
    study, latent = settled(model, frame), model.latents[0].name
    frames = {kind: getattr(study, kind)(latent) for kind in KINDS[:4]}
    frames |= {kind: getattr(study, kind)(["$age"], latent) for kind in KINDS[-2:]}
    return frames | {
        "links": study.links(),
        "residuals": study.residuals(),
        "fits": study.classes(),
    }


@pytest.fixture(scope="module")
def frames():
    return frames_of(random_model(7))


@pytest.fixture(scope="module")
def hostile():
    return frames_of(renamed(random_model(7), HOSTILE[3:]))


def lettering(ax):
    """Draw the axes, and return the texts that were drawn, having checked that none collide."""
    figure = ax.figure
    figure.savefig(io.BytesIO(), format="raw")
    texts = [*ax.texts, *ax.get_yticklabels()] if ax.axison else ax.texts
    boxes = [text.get_window_extent().padded(-0.5) for text in texts if text.get_text()]
    if ax.yaxis_inverted():
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
        assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)
    return [text for text in figure.findobj(Text) if text.get_text()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_plot_draws_on_the_axes_given_and_leaves_its_frame_alone(frames, kind):
    ax, before = Figure().subplots(), frames[kind].copy()
    assert getattr(plots, f"plot_{kind}")(frames[kind], ax) is ax
    assert ax.has_data() and not pyplot.get_fignums()
    pd.testing.assert_frame_equal(frames[kind], before)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "fits"])
@pytest.mark.slow
def test_names_stay_text(hostile, kind):
    texts = lettering(getattr(plots, f"plot_{kind}")(hostile[kind]))
    named = [text for text in texts if any(name in text.get_text() for name in HOSTILE)]
    assert named and not any(text.get_parse_math() for text in named)


def test_a_legend_keeps_states_that_begin_with_an_underscore(frames):
    frame = frames["profiles"].assign(state="_" + frames["profiles"]["state"])
    legend = plots.plot_profiles(frame).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == list(frame["state"].unique())


def test_the_marks_stand_at_the_frames_values(frames):
    def drawn(kind):
        return getattr(plots, f"plot_{kind}")(frames[kind]), frames[kind]

    for kind, value in (("sizes", "size"), ("information", "pairwise"), ("residuals", "residual")):
        ax, frame = drawn(kind)
        assert [bar.get_width() for bar in ax.patches] == pytest.approx(list(frame[value][:15]))
    for kind in ("assignment", "links"):
        ax, frame = drawn(kind)
        assert ax.images[0].get_array().ravel().tolist() == list(frame["probability"])
    ax, frame = drawn("fits")
    assert ax.lines[0].get_xydata().tolist() == frame[["classes", "bic"]].to_numpy().tolist()
    ax, frame = drawn("outcomes")
    spans = [lines.get_segments()[0][:, 0].tolist() for lines in ax.collections]
    assert spans == frame[["low", "high"]].to_numpy().tolist()
    ax, frame = drawn("covariates")
    assert ax.get_xscale() == "log"
    assert ax.lines[0].get_xdata()[0] == frame.query("term == '$age'")["odds_ratio"].iloc[0]


def test_profiles_keep_the_natural_order_and_need_no_colour(frames):
    frame = frames["profiles"].iloc[::-1]
    ax = plots.plot_profiles(frame)
    answers = frame.groupby("column")["answer"].transform("nunique")
    frame = frame[(answers > 2) | (frame["answer"] == "answer 1")]
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == list((frame["column"] + ": " + frame["answer"]).unique())
    states = frame["state"].unique()
    lines = ax.lines[: len(states)]
    assert len({line.get_marker() for line in lines}) == len(states)
    for state, line in zip(states, lines, strict=True):
        shown = {labels[round(y)]: x for x, y in line.get_xydata() if not np.isnan(x)}
        own = frame[frame["state"] == state]
        assert shown == dict(
            zip(own["column"] + ": " + own["answer"], own["probability"], strict=True)
        )


@pytest.mark.parametrize("kind", ["sizes", "profiles", "outcomes", "covariates"])
@pytest.mark.slow
def test_errors_may_be_undefined_or_endless(frames, kind):
    for se, low, high in ((np.nan,) * 3, (np.inf, 0, np.inf)):
        assert lettering(
            getattr(plots, f"plot_{kind}")(frames[kind].assign(se=se, low=low, high=high))
        )


@pytest.mark.parametrize(
    "model", [random_model(4), random_model(100), renamed(random_model(14), HOSTILE)]
)
@pytest.mark.slow
def test_the_tree_names_every_column(model):
    ax = plots.plot_tree(model, support=made_up_support(model))
    assert {column.name for column in model.columns} <= {text.get_text() for text in lettering(ax)}


@pytest.mark.parametrize("font", ["DejaVu Sans", "DejaVu Sans Mono", "DejaVu Serif"])
@pytest.mark.slow
def test_the_tree_s_labels_fit_in_any_font(font):
    model = renamed(random_model(45), ("il" * 30, "W" * 40, "Trust in the police"))
    with matplotlib.rc_context({"font.family": font}):
        assert lettering(plots.plot_tree(model))


@pytest.mark.slow
def test_the_tree_shrinks_to_the_axes_given():
    ax = pyplot.subplots(1, 2, figsize=(6, 3))[1][1]
    assert plots.plot_tree(random_model(30), ax) is ax
    assert lettering(ax)


def test_a_frame_that_cannot_be_plotted_is_refused(frames):
    sizes = frames["sizes"]
    with pytest.raises(lt.InputError, match="one latent at a time"):
        plots.plot_sizes(pd.concat([sizes, sizes.assign(latent="Y2")]))
    with pytest.raises(lt.InputError, match="needs a frame with the columns 'column'"):
        plots.plot_profiles(sizes)
    with pytest.raises(lt.InputError, match="no rows"):
        plots.plot_sizes(sizes[:0])
    assert not pyplot.get_fignums()
