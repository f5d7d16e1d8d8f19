"""Features for a column of text: latent semantic analysis, or a sentence embedding model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.features.sentences import embed

DIMENSIONS = 200  # of the SVD; bounds the time of every distance
MAX_TERMS = 20_000  # of words, and as many of character n-grams; bounds the size of the axes
MAX_TRAINING_TEXTS = 20_000  # bounds the time of learning the terms and axes
MAX_TEXT_LENGTH = 5_000  # characters; the rest of a text is not read
# The spread of a text's features, against 1 for another column: a text says more than one number.
WEIGHT = 2.0


def _texts(column: pd.Series) -> list[str]:
    return ["" if pd.isna(cell) else str(cell)[:MAX_TEXT_LENGTH] for cell in column.tolist()]


def _vectorizer(characters: bool, **options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    if characters:  # these match misspellings, inflections, and languages that use no spaces
        return CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options)
    return CountVectorizer(token_pattern=r"\w+", **options)


def _tf_idf(counts: list[Any], idf: Floats) -> Any:
    """Sublinear TF-IDF of words and of character n-grams side by side, each of length 1."""
    from scipy import sparse
    from sklearn.preprocessing import normalize

    parts, start = [], 0
    for own in counts:
        weighted = own.astype(float)
        weighted.data = (1 + np.log(weighted.data)) * idf[start + weighted.indices]
        parts.append(normalize(weighted))
        start += own.shape[1]
    return sparse.hstack(parts, format="csr")


@dataclass(frozen=True, eq=False)
class Text:
    """Each text's features have the length WEIGHT, or are 0 if it has no known term."""

    name: str
    words: list[str]
    sequences: list[str]  # character n-grams; none with a model
    model: str | None
    rarity: Floats  # [word, then sequence]: inverse document frequencies
    axes: NDArray[np.float32]  # [word, then sequence; feature]; no rows with a model
    starts: Ints  # where each item's words start in `used`
    used: NDArray[np.int32]

    @classmethod
    def learn(cls, column: pd.Series, model: str | None) -> "Text | None":
        from sklearn.utils.extmath import randomized_svd

        texts = _texts(column)
        written = [text for text in texts if any(map(str.isalnum, text))]
        if not written:
            return None
        learned = written[:: -(-len(written) // MAX_TRAINING_TEXTS)]
        kinds = [False] if model else [False, True]
        vectorizers = [_vectorizer(characters, max_features=MAX_TERMS) for characters in kinds]
        counts = [vectorizer.fit_transform(learned) for vectorizer in vectorizers]
        words, *terms = (own.get_feature_names_out().tolist() for own in vectorizers)
        document_frequency = np.concatenate([own.getnnz(axis=0) for own in counts])
        idf = 1 + np.log((1 + len(learned)) / (1 + document_frequency))
        if model:
            axes = np.empty((0, embed(model, learned[:1]).shape[1]))
        else:
            weighted = _tf_idf(counts, idf)
            axes = randomized_svd(weighted, DIMENSIONS, n_iter=3, random_state=0)[2].T
        found = vectorizers[0].transform(texts)
        starts, used = found.indptr.astype(np.int64), found.indices.astype(np.int32)
        sequences, single = terms[0] if terms else [], axes.astype(np.float32, order="C")
        return cls(str(column.name), words, sequences, model, idf, single, starts, used)

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def encode(self, column: pd.Series) -> Floats:
        texts = _texts(column)
        if not texts:
            return np.empty((0, self.width))
        if self.model:
            vectors = embed(self.model, texts)
        else:
            terms = enumerate([self.words, self.sequences])
            counts = [_vectorizer(bool(k), vocabulary=own).transform(texts) for k, own in terms]
            vectors = _tf_idf(counts, self.rarity) @ self.axes.astype(float)
        scaled: Floats = WEIGHT * vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
        return scaled

    def marks(self, members: NDArray[np.bool_], effect: Floats) -> list[tuple[float, str]]:
        inside = np.repeat(members, np.diff(self.starts))
        ours = np.bincount(self.used[inside], minlength=len(self.words)) / members.sum()
        overall = np.bincount(self.used, minlength=len(self.words)) / len(members)
        # The constant keeps a word that one or two texts use from standing out.
        excess = (ours - overall) / np.sqrt(overall * (1 - overall) + 0.02)
        strongest = np.argsort(-excess, kind="stable")[:10]
        return [(excess[word], self.words[word]) for word in strongest]
