"""The aligner's loss. It is a mean over examples, each of which draws its negatives from its own seed.

    table = PhraseTable(corpus.train, embed)                    # once, on each worker
    batch = table.batch([example.timing for example in some])   # for each micro-batch, without gradient
    losses["alignment"] = alignment_loss(model.aligner, batch)  # in the objective's forward

`embed` gives frozen sentence vectors. The loss calls the aligner once, and all of it, as ZeRO-3 needs.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocaption.models.aligner import Aligner
from mocaption.timing.words import Embed
from mocaption.training.alignment_examples import ROOT_CHANNELS, STANDING, TimingExample
from mocaption.training.alignment_wordings import actions, wordings
from mocaption.training.corpus import Sample

NEGATIVES = 32
MAX_TABLE_PHRASES = 8192  # the commonest; each costs a pass of the sentence encoder
MEASURED_SHARE = 0.35  # of the negatives, about as among the positives
# In standard deviations, held through an example, so that a performer's stance doesn't give a clip away.
CHANNEL_SHIFT = 0.8
# At 0 a phrase must fit every frame of its place; at 1 a good fit to a few of them is enough.
LENIENCE = 0.5
CHANGE_WEIGHT = 0.5
NEVER = -1e4  # a log of zero that leaves gradients finite


@dataclass(frozen=True)
class AlignmentBatch:
    """Padded to the most phrases and frames of any example."""

    frames: np.ndarray  # every example's, one after another
    shifts: np.ndarray  # examples x channels
    lengths: list[int]
    seams: np.ndarray
    vectors: np.ndarray  # one for each distinct phrase
    rows: np.ndarray  # examples x (negatives + phrases), into `vectors`
    places: np.ndarray  # examples x phrases x frames
    known: np.ndarray


class PhraseTable:
    """The training set's phrases, from which negatives are drawn as often as they occur."""

    def __init__(self, samples: Sequence[Sample], embed: Embed) -> None:
        self._embed = embed
        weights: dict[str, float] = {}
        for texts, measured, share in (
            ([caption for sample in samples for caption in sample.captions], False, 1 - MEASURED_SHARE),
            ([f"{sample.low_level}, then {STANDING}" for sample in samples], True, MEASURED_SHARE),
        ):
            counts = Counter(action for text in texts for action in actions(text))
            total = counts.total()
            for action, count in counts.items():
                for phrase in (choices := wordings(action, measured)):
                    weights[phrase] = weights.get(phrase, 0.0) + share * count / total / len(choices)
        self.phrases = sorted(weights, key=lambda phrase: (-weights[phrase], phrase))[:MAX_TABLE_PHRASES]
        self._cumulative = np.cumsum([weights[phrase] for phrase in self.phrases])
        self._vectors = dict(zip(self.phrases, embed(self.phrases), strict=True))

    def batch(self, examples: Sequence[TimingExample]) -> AlignmentBatch:
        lengths = [len(example.frames) for example in examples]
        shape = (len(examples), max(len(example.phrases) for example in examples), max(lengths))
        places, known = np.zeros(shape, np.float32), np.zeros(shape, bool)
        rows = np.zeros((len(examples), NEGATIVES + shape[1]), int)
        shifts = np.zeros((len(examples), examples[0].frames.shape[1]), np.float32)
        distinct: dict[str, int] = {}
        for index, example in enumerate(examples):
            random = np.random.default_rng(example.seed)
            drawn = self._cumulative.searchsorted(random.random(NEGATIVES) * self._cumulative[-1])
            phrases = [self.phrases[row] for row in drawn] + example.phrases
            rows[index, : len(phrases)] = [distinct.setdefault(phrase, len(distinct)) for phrase in phrases]
            used = (index, slice(len(example.phrases)), slice(lengths[index]))
            places[used], known[used] = example.places, example.known
            shifts[index, ROOT_CHANNELS:] = random.normal(0, CHANNEL_SHIFT, shifts.shape[1] - ROOT_CHANNELS)
        new = [phrase for phrase in distinct if phrase not in self._vectors]
        fresh = dict(zip(new, self._embed(new), strict=True)) if new else {}
        return AlignmentBatch(
            frames=np.concatenate([example.frames for example in examples]),
            shifts=shifts,
            lengths=lengths,
            seams=np.array([example.seam for example in examples]),
            vectors=np.stack([fresh[p] if p in fresh else self._vectors[p] for p in distinct]),
            rows=rows,
            places=places,
            known=known,
        )


def alignment_loss(aligner: Aligner, batch: AlignmentBatch) -> Tensor:
    """The sum of three questions: which phrase is this, when does it happen, and where is the seam?"""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=aligner.mean.device)

    def padded(by_frame: Tensor) -> Tensor:
        rows = by_frame.new_zeros(real.numel(), *by_frame.shape[1:])
        return rows.index_copy(0, real.flatten().nonzero()[:, 0], by_frame).unflatten(0, real.shape)

    frame_numbers = np.arange(max(batch.lengths))
    real = tensor(frame_numbers < np.array(batch.lengths)[:, None])
    shifted = tensor(batch.frames) + tensor(batch.shifts.repeat(batch.lengths, axis=0)) * aligner.deviation
    vectors, changes, keys = aligner(shifted, batch.lengths, tensor(batch.vectors))
    scores = (functional.embedding(tensor(batch.rows), keys) @ padded(vectors).mT).float()
    negatives, own = scores[:, :NEGATIVES], scores[:, NEGATIVES:]

    mass = batch.places.sum(axis=-1, keepdims=True)
    log_places = tensor(batch.places / np.maximum(mass, 1e-9)).log().clamp(min=NEVER)
    which = functional.logsigmoid(own - negatives.logsumexp(dim=1, keepdim=True))
    judged = own.masked_fill(~tensor(batch.known), NEVER)
    when = judged.log_softmax(dim=-1) - log_places.clamp(min=log_places.amax(dim=-1, keepdim=True))
    fits = sum((log_places + LENIENCE * log_p).logsumexp(dim=-1) for log_p in (which, when)) / LENIENCE
    present = tensor(mass[..., 0] > 0)
    phrase_loss = -(fits * present).sum(dim=1) / present.sum(dim=1).clamp(min=1)

    at_seam = tensor(frame_numbers == batch.seams[:, None]).float()
    missed = functional.binary_cross_entropy_with_logits(padded(changes), at_seam, reduction="none")
    return (phrase_loss + CHANGE_WEIGHT * (missed * real).sum(dim=1)).mean()
