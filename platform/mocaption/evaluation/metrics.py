"""BLEU, ROUGE-L and CIDEr-D, as the COCO caption benchmark defines them.

Each clip is reduced to a row of tallies. Every score is a function of the rows' sum, so a bootstrap
resample costs one weighted sum and no text is read twice.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

METRICS = ("bleu1", "bleu4", "rouge_l", "cider")

_ORDERS = 4
_ROUGE_BETA = 1.2
_CIDER_SIGMA = 6.0
# The benchmark's guards against 0 / 0. They show in the score of a corpus with no matching 4-gram.
_NUMERATOR_FLOOR, _DENOMINATOR_FLOOR = 1e-15, 1e-9

# Columns of a row of tallies.
_CLIPS, _ROUGE, _CIDER, _LENGTH, _REFERENCE_LENGTH = range(5)
_MATCHED = slice(5, 5 + _ORDERS)

Words = Sequence[str]


def tally(references: Sequence[Sequence[Words]], predictions: Sequence[Words]) -> np.ndarray:
    """One row for each clip. Every clip has at least one reference."""
    clips = len(predictions)
    sentences = [*predictions, *(words for captions in references for words in captions)]
    lengths = np.array([len(words) for words in sentences])
    reference_counts = np.array([len(captions) for captions in references])
    owner = np.repeat(np.arange(clips), reference_counts)  # the clip of each reference

    matched, similarity = [], np.zeros(len(owner))
    for counts in _ngram_counts(sentences, lengths):
        predicted, referenced = counts[:clips], counts[clips:]
        most_in_a_reference = _largest_by_clip(referenced, owner, clips)
        matched.append(predicted.minimum(most_in_a_reference).sum(axis=1))
        clips_with_ngram = np.bincount(most_in_a_reference.indices, minlength=counts.shape[1])
        rarity = sparse.diags_array(np.log(clips / np.maximum(clips_with_ngram, 1)))
        similarity += _clipped_cosine((predicted @ rarity)[owner], referenced @ rarity)

    bigrams = np.maximum(lengths - 1, 0)  # CIDEr-D measures length in these
    similarity *= np.exp(-((bigrams[owner] - bigrams[clips:]) ** 2) / (2 * _CIDER_SIGMA**2))
    pairs = list(zip(references, predictions, strict=True))
    return np.column_stack(
        [
            np.ones(clips),
            [_rouge_l(captions, words) for captions, words in pairs],
            10 * np.bincount(owner, similarity) / (_ORDERS * reference_counts),
            lengths[:clips],
            [_closest_length(captions, len(words)) for captions, words in pairs],
            *matched,
            *(np.maximum(lengths[:clips] - order, 0) for order in range(_ORDERS)),
        ]
    )


def scores_of(totals: np.ndarray) -> dict[str, np.ndarray]:
    """Scores times 100 from summed tallies, which lie along the last axis."""
    precision = (totals[..., _MATCHED] + _NUMERATOR_FLOOR) / (totals[..., -_ORDERS:] + _DENOMINATOR_FLOOR)
    ratio = (totals[..., _LENGTH] + _NUMERATOR_FLOOR) / (totals[..., _REFERENCE_LENGTH] + _DENOMINATOR_FLOOR)
    brevity = np.exp(np.minimum(1 - 1 / ratio, 0))
    return {
        "bleu1": 100 * brevity * precision[..., 0],
        "bleu4": 100 * brevity * precision.prod(axis=-1) ** (1 / _ORDERS),
        "rouge_l": 100 * totals[..., _ROUGE] / totals[..., _CLIPS],
        "cider": 100 * totals[..., _CIDER] / totals[..., _CLIPS],
    }


def _ngram_counts(sentences: Sequence[Words], lengths: np.ndarray) -> Iterator[sparse.csr_array]:
    """For n from 1 to 4, how often each sentence holds each distinct n-gram."""
    vocabulary: dict[str, int] = {}
    tokens = np.array(
        [vocabulary.setdefault(word, len(vocabulary)) for words in sentences for word in words],
        dtype=np.int64,
    )
    sentence = np.repeat(np.arange(len(sentences)), lengths)
    sentence_end = np.cumsum(lengths)[sentence]
    starts, ngrams = np.arange(len(tokens)), np.zeros_like(tokens)
    for offset in range(_ORDERS):
        fits = starts + offset < sentence_end[starts]
        starts = starts[fits]
        # An n-gram is its numbered prefix and one more word. Renumbering keeps the key within 64 bits.
        keys = ngrams[fits] * len(vocabulary) + tokens[starts + offset]
        distinct, ngrams = np.unique(keys, return_inverse=True)
        shape = (len(sentences), max(len(distinct), 1))
        yield sparse.csr_array((np.ones(len(starts)), (sentence[starts], ngrams)), shape=shape)


def _largest_by_clip(referenced: sparse.csr_array, owner: np.ndarray, clips: int) -> sparse.csr_array:
    cells, width = referenced.tocoo(), referenced.shape[1]
    distinct, position = np.unique(owner[cells.row] * width + cells.col, return_inverse=True)
    largest = np.zeros(len(distinct))
    np.maximum.at(largest, position, cells.data)
    return sparse.csr_array((largest, np.divmod(distinct, width)), shape=(clips, width))


def _clipped_cosine(predicted: sparse.csr_array, referenced: sparse.csr_array) -> np.ndarray:
    overlap = (predicted.minimum(referenced) * referenced).sum(axis=1)
    norms = np.sqrt(predicted.power(2).sum(axis=1) * referenced.power(2).sum(axis=1))
    return overlap / np.where(norms > 0, norms, 1)


def _closest_length(references: Sequence[Words], length: int) -> int:
    return min((abs(len(words) - length), len(words)) for words in references)[1]


def _rouge_l(references: Sequence[Words], prediction: Words) -> float:
    places: dict[str, int] = {}
    for position, word in enumerate(prediction):
        places[word] = places.get(word, 0) | 1 << position
    everywhere = (1 << len(prediction)) - 1
    precision = recall = 0.0
    for words in references:
        # The longest common subsequence, with a row of its table held in the bits of one integer.
        row = everywhere
        for word in words:
            if hits := row & places.get(word, 0):
                row = ((row + hits) | (row - hits)) & everywhere
        if common := len(prediction) - row.bit_count():
            precision = max(precision, common / len(prediction))
            recall = max(recall, common / len(words))
    if not precision:
        return 0.0
    return (1 + _ROUGE_BETA**2) * precision * recall / (recall + _ROUGE_BETA**2 * precision)
