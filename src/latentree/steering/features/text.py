"""Features for a column of text: TF-IDF and SVD, or a sentence embedding model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints

DIMENSIONS = 200
MAX_TERMS = 20_000  # of words, and as many of letter sequences
MAX_LEARNED = 20_000  # texts that the terms and axes are learned from
LONGEST_TEXT = 5_000  # characters; the rest of a text is not read
# The spread of a text's features, against 1 for another column: a text says more than one number.
WEIGHT = 2.0


def _texts(column: pd.Series) -> list[str]:
    return ["" if pd.isna(cell) else str(cell)[:LONGEST_TEXT] for cell in column.tolist()]


def _counter(letters: bool, **options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    if letters:  # these match misspellings, inflections, and languages that use no spaces
        return CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options)
    return CountVectorizer(token_pattern=r"\w+", **options)


def _tf_idf(counts: list[Any], rarity: Floats) -> Any:
    """Words and letter sequences side by side, each of length 1."""
    from scipy import sparse
    from sklearn.preprocessing import normalize

    parts, start = [], 0
    for own in counts:
        weighted = own.astype(float)
        weighted.data = (1 + np.log(weighted.data)) * rarity[start + weighted.indices]
        parts.append(normalize(weighted))
        start += own.shape[1]
    return sparse.hstack(parts, format="csr")


@dataclass(frozen=True, eq=False)
class Text:
    name: str
    words: list[str]
    sequences: list[str]  # none with a model
    model: str | None
    rarity: Floats  # [word, then sequence]
    axes: NDArray[np.float32]  # [word, then sequence; feature]; no rows with a model
    starts: Ints  # where each item's words start in `used`
    used: NDArray[np.int32]

    @classmethod
    def learn(cls, column: pd.Series, model: str | None) -> "Text | None":
        from sklearn.utils.extmath import randomized_svd

        texts = _texts(column)
        if not any(character.isalnum() for text in texts for character in text):
            return None
        written = [text for text in texts if any(map(str.isalnum, text))]
        learned = written[:: -(-len(written) // MAX_LEARNED)]
        counters = [
            _counter(k, max_features=MAX_TERMS) for k in ([False] if model else [False, True])
        ]
        counts = [counter.fit_transform(learned) for counter in counters]
        words, *sequences = (counter.get_feature_names_out().tolist() for counter in counters)
        holding = np.concatenate([own.getnnz(axis=0) for own in counts])
        rarity = 1 + np.log((1 + len(learned)) / (1 + holding))
        if model:
            from latentree.steering.features.sentences import embed

            axes = np.empty((0, embed(model, learned[:1]).shape[1]))
        else:
            axes = randomized_svd(_tf_idf(counts, rarity), DIMENSIONS, n_iter=3, random_state=0)[
                2
            ].T
        used = counters[0].transform(texts)
        own = (
            words,
            sequences[0] if sequences else [],
            model,
            rarity,
            axes.astype(np.float32, order="C"),
        )
        return cls(
            str(column.name), *own, used.indptr.astype(np.int64), used.indices.astype(np.int32)
        )

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def encode(self, column: pd.Series) -> Floats:
        texts = _texts(column)
        if not texts:
            return np.empty((0, self.width))
        if self.model:
            from latentree.steering.features.sentences import embed

            vectors = embed(self.model, texts)
        else:
            terms = enumerate([self.words, self.sequences])
            counts = [_counter(bool(k), vocabulary=own).transform(texts) for k, own in terms]
            vectors = _tf_idf(counts, self.rarity) @ self.axes.astype(float)
        scaled: Floats = WEIGHT * vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
        return scaled

    def marks(self, members: NDArray[np.bool_], shift: Floats) -> list[tuple[float, str]]:
        inside = np.repeat(members, np.diff(self.starts))
        ours = np.bincount(self.used[inside], minlength=len(self.words)) / members.sum()
        overall = np.bincount(self.used, minlength=len(self.words)) / len(members)
        excess = (ours - overall) / np.sqrt(overall * (1 - overall) + 0.02)
        return [
            (excess[word], self.words[word]) for word in np.argsort(-excess, kind="stable")[:10]
        ]

    def dump(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return {"kind": "text"} | {k: v for k, v in vars(self).items() if k not in arrays}, arrays
