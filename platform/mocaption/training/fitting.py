"""What a `ranked` model fits before its networks train, and the entries that it starts a database with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import safetensors.numpy

from mocaption.config import Config
from mocaption.database import GLOSSARY, read_source
from mocaption.database.entries import TRAINING, Entry
from mocaption.models.arrays import Fitted
from mocaption.models.folder import ModelFolder
from mocaption.models.recogniser import EVENT_FEATURES, Recogniser
from mocaption.models.views import MOVEMENT, Views
from mocaption.timing.words import Embed
from mocaption.training.bank import UNDATED
from mocaption.training.bridging import fit_views
from mocaption.training.corpus import Sample
from mocaption.training.recognition import codes_of_captions, fit_recogniser
from mocaption.training.wordings import event_actions

MAX_CONTRASTED_CAPTIONS = 20_000


@dataclass(eq=False)
class Codes(Fitted):
    codes: np.ndarray


@dataclass(frozen=True)
class Fit:
    recogniser: Recogniser
    views: Views
    codes: Codes

    def to_bytes(self) -> bytes:
        parts = {name: np.frombuffer(part.to_bytes(), np.uint8) for name, part in vars(self).items()}
        return safetensors.numpy.save(parts)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Fit":
        parts = safetensors.numpy.load(content)
        return cls(**{f.name: f.type.from_bytes(parts[f.name].tobytes()) for f in fields(cls)})  # type: ignore[union-attr]

    def coded(self, samples: Sequence[Sample]) -> list[Sample]:
        """The training samples as the decoder learns from them."""
        pairs = zip(samples, self.codes.codes, strict=True)
        return [replace(sample, features=code) for sample, code in pairs]


def fit(samples: Sequence[Sample], config: Config, embed: Embed, base: ModelFolder | None) -> Fit:
    events = event_actions()
    features = np.stack([np.asarray(sample.features) for sample in samples], dtype=np.float32)
    recogniser, codes = fit_recogniser(
        samples, features, events, config.model.recogniser, base.recogniser if base else None
    )

    pairs = [(row, caption) for row, sample in enumerate(samples) for caption in sample.captions]
    rows, captions = map(list, zip(*pairs[:: len(pairs) // MAX_CONTRASTED_CAPTIONS + 1], strict=True))
    paired = codes[rows]
    rarity = _event_rarity(features[:, -EVENT_FEATURES * len(events) :][:, : len(events)])
    if base:
        inherited = [entry.caption for entry in base.entries()]
        paired = np.vstack([paired, codes_of_captions(inherited, recogniser)])
        captions, rarity = captions + inherited, base.views.event_rarity
    return Fit(recogniser, fit_views(events, rarity, paired, captions, embed), Codes(codes))


def starting_entries(
    samples: Sequence[Sample], config: Config, views: Views, embed: Embed, base: ModelFolder | None
) -> tuple[list[Entry], np.ndarray]:
    """One entry for each caption, with its vector.

    The recogniser has learned from the clips already, so their entries get no vote by movement.
    """
    described = defaultdict(list)
    for sample in samples:
        for caption in sample.captions if sample.rough or config.data.keep_captions else ():
            described[caption].append(sample.low_level)
    typical = {caption: sorted(texts, key=len)[len(texts) // 2] for caption, texts in described.items()}
    votes = {Entry(caption, text, TRAINING, UNDATED): False for caption, text in typical.items()}
    if base:
        entries, vectors = base.seed()
        votes |= zip(entries, (vectors != base.views.without(MOVEMENT, vectors)).any(axis=1), strict=True)
    if config.data.glossary:
        drafts, _ = read_source(GLOSSARY)
        votes |= {replace(draft.entry(), source=TRAINING, added=UNDATED): True for draft in drafts}
    vectors = views.of_entries(list(votes), embed)
    voting = np.array(list(votes.values()))[:, None]
    return list(votes), np.where(voting, vectors, views.without(MOVEMENT, vectors)).astype(np.float16)


def _event_rarity(saliences: np.ndarray) -> np.ndarray:
    """An event that few training clips have tells most about a new action."""
    return np.log(1.02 / ((saliences > 0).mean(axis=0) + 0.01))
