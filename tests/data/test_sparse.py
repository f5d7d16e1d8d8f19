"""A sparse matrix gives what its dense table gives."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.utils import get_tags

import latentree as lt
from latentree.data.answers import distinct_answers
from latentree.data.coding import encode
from latentree.data.columns import Column
from latentree.data.frames import as_frame
from latentree.model.rows import distinct_rows


@pytest.fixture(scope="module")
def ones(survey):
    return (survey == "yes").to_numpy().astype(int)


def classes(table, **options):
    return lt.LatentClasses(n_starts=6).fit(table, **options)


def assert_same_fit(table, dense, **options):
    ours, theirs = classes(table, **options), classes(dense, **options)
    assert ours._model.columns == theirs._model.columns
    assert ours.log_likelihood_ == theirs.log_likelihood_
    np.testing.assert_array_equal(ours.transform(table), theirs.transform(dense))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", ["matrix", "array"])
def test_every_format(ones, form, kind):
    matrix = getattr(sparse, f"{form}_{kind}")(ones[:40].astype(float))
    np.testing.assert_array_equal(as_frame(matrix).to_numpy(), ones[:40])


@pytest.mark.parametrize("kind", [bool, np.uint8, np.int64, np.float32, float, np.longdouble])
def test_every_dtype(ones, kind):
    dense = ones.astype(float if kind is np.longdouble else kind)
    assert_same_fit(sparse.csr_array(ones.astype(kind)), dense)


@pytest.mark.slow
def test_every_way_in(ones):
    matrix = sparse.dok_matrix(ones.astype(float))
    ours, theirs = lt.LatentTree().fit(matrix), lt.LatentTree().fit(ones)
    assert ours.summary() == theirs.summary() and get_tags(ours).input_tags.sparse
    assert not hasattr(ours, "feature_names_in_")
    assert ours.predict(matrix).equals(theirs.predict(ones))
    np.testing.assert_array_equal(ours.score_samples(matrix), theirs.score_samples(ones))
    assert lt.Analysis(ours, matrix).profiles().equals(lt.Analysis(theirs, ones).profiles())
    fits = [lt.compare_classes(table, [1, 2], n_starts=6) for table in (matrix, ones)]
    assert fits[0].equals(fits[1])
    nothing = ours.score_samples(sparse.csr_array((1, 6)))
    assert nothing == theirs.score_samples(np.zeros((1, 6))) and nothing < 0


def test_counts_with_duplicates_explicit_zeros_and_nan(ones):
    rows, columns = np.nonzero(ones)
    places = np.r_[rows, rows[:90], 0:30, 30:50], np.r_[columns, columns[:90], [1] * 30, [2] * 20]
    data = np.r_[np.ones(len(rows) + 90), np.zeros(30), np.full(20, np.nan)]
    listed = sparse.coo_array((data, places), ones.shape)
    order = np.argsort(places[1], kind="stable")
    starts = np.searchsorted(places[1][order], range(7))
    unsummed = sparse.csc_array((data[order], places[0][order], starts), ones.shape)
    for matrix in (listed, unsummed):
        assert_same_fit(matrix, listed.toarray(), sample_weight=np.arange(400) % 3)
        assert matrix.nnz == len(data)  # the caller's matrix is as it was
    assert classes(listed)._model.columns[2].states == ("0", "1", "2")


def test_weights_such_as_tf_idf_get_a_notice(ones):
    weights = ones * np.random.default_rng(0).random(ones.shape).astype(np.float32)
    with pytest.warns(lt.Notice) as notices:
        assert_same_fit(sparse.csr_array(weights), weights)
    assert sum("pass X > 0" in str(notice.message) for notice in notices) == 1


@given(st.lists(st.sampled_from([0, 0, 1, 2.5, np.nan])), st.sampled_from([0, 1, np.nan]))
def test_answers_come_in_the_order_of_the_dense_column(cells, fill):
    dense = pd.Series(cells, dtype=float)
    which, labels = distinct_answers(dense.astype(pd.SparseDtype(float, fill)))
    assert (list(which), labels) == (list(distinct_answers(dense)[0]), distinct_answers(dense)[1])


def test_sparse_frames(ones):
    dense = pd.DataFrame(ones, range(5, 405), list("abcdef"))
    frame = dense.astype(pd.SparseDtype(int, 0))
    assert_same_fit(frame, dense)
    assert_same_fit(frame.assign(a=dense.a), dense)
    gaps = dense.where(dense > 0).astype(pd.SparseDtype(float))
    with pytest.warns(lt.Notice, match="gaps count as 0"):
        assert_same_fit(gaps, dense)
        assert_same_fit(gaps.assign(a=dense.a), dense)
        model, empty = lt.LatentTree().fit(gaps), ~dense.any(axis=1)
        assert model.predict(gaps).index.equals(dense.index)
        assert model.score(gaps[empty]) == model.score(dense[empty]) < 0
    scale = (dense + 1).where(np.random.default_rng(0).random(ones.shape) > 0.1)
    with pytest.warns(lt.Notice, match=r"count as missing. For 0, pass X.fillna\(0\)"):
        assert_same_fit(scale.astype(pd.SparseDtype(float)), scale)


@pytest.mark.slow
def test_coding_takes_about_a_byte_a_cell():
    matrix = sparse.random_array((20_000, 200), density=0.005, format="csr", rng=0).ceil()
    columns = [Column(f"x{n}", ("0", "1")) for n in range(200)]
    tracemalloc.start()
    try:
        codes = encode(as_frame(matrix), columns)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * codes.size
    np.testing.assert_array_equal(codes, matrix.toarray())


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (sparse.coo_array([1, 0, 1]), "2-D array"),
        (sparse.coo_array((10**6, 10**6)), "limit is 12,000"),
        (sparse.coo_array((10**6, 1_000)), "past the limit"),
        (sparse.csr_array([[1j, 0], [0, 1]]), "complex"),
        (sparse.csr_array((0, 3)), "0 rows"),
        (sparse.csr_array((5, 0)), "no usable column"),
    ],
)
def test_refusals(matrix, message):
    with pytest.raises(lt.InputError, match=message):
        classes(matrix)


@pytest.mark.parametrize("repeats", [1, 2])
def test_distinct_rows_of_a_wide_table(repeats):
    codes = np.tile(
        np.random.default_rng(0).integers(2, size=(50, 300), dtype=np.uint8), (repeats, 1)
    )
    distinct, which = distinct_rows(codes)
    np.testing.assert_array_equal(distinct, np.unique(codes, axis=0))
    np.testing.assert_array_equal(distinct[which], codes)
