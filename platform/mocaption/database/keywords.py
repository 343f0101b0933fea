"""Comparing texts by their words, with TF-IDF."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from mocaption.database.words import content_words

PAIR_WEIGHT = 0.5  # of two words in a row, against one word


class Keywords:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = len(texts)
        features = [_features(text) for text in texts]
        self._counts = Counter(feature for each in features for feature in each)
        self._columns = {feature: column for column, feature in enumerate(self._counts)}
        self.vectors = self._matrix(features)

    def cosines(self, queries: Sequence[str]) -> np.ndarray:
        """Queries x texts. A word that no text has counts against them all."""
        return (self._matrix([_features(query) for query in queries]) @ self.vectors.T).toarray()

    def _matrix(self, features: Sequence[list[str]]) -> sparse.csr_array:
        values, columns, starts = [], [], [0]
        for each in features:
            weights = {feature: self._weight(feature) for feature in each}
            length = math.hypot(*weights.values())
            known = [feature for feature in each if feature in self._columns]
            values += [weights[feature] / length for feature in known]
            columns += [self._columns[feature] for feature in known]
            starts.append(len(columns))
        shape = (len(features), len(self._columns))
        return sparse.csr_array((values, columns, starts), shape, dtype=np.float32)

    def _weight(self, feature: str) -> float:
        rarity = math.log(1 + self._texts / (1 + self._counts[feature]))
        return rarity if " " not in feature else rarity * PAIR_WEIGHT * (feature in self._columns)


def _features(text: str) -> list[str]:
    words = content_words(text)
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))
