"""The model that a run starts from: new, or a trained one that is to be fine-tuned."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from mocaption.config import Config, Method
from mocaption.models.folder import ModelFolder, open_base
from mocaption.models.model import CaptionModel
from mocaption.models.vocabulary import Vocabulary
from mocaption.training.bank import Bank, CaptionBank
from mocaption.training.corpus import Corpus
from mocaption.training.fitting import Fit, fit, starting_entries
from mocaption.training.recognition import change_of_code

Once = Callable[[Callable[[], Fit]], Fit]


def start(config: Config, corpus: Corpus, once: Once = lambda make: make()) -> tuple[CaptionModel, Corpus]:
    """`once` lets one worker do the fitting for all."""
    torch.manual_seed(config.seed)
    base = open_base(config.init, "cpu") if config.init else None
    ranked = config.model.method is Method.ranked
    texts = corpus.captions() if ranked else corpus.texts()
    model = CaptionModel(config.model, texts + (_known_texts(base) if base else []))
    model.set_statistics(*corpus.statistics())
    if ranked:
        fitted = once(lambda: fit(corpus.train, config, model.phrases, base))
        model.recogniser, model.views = fitted.recogniser, fitted.views
        corpus = replace(corpus, train=fitted.coded(corpus.train))
    if base:
        _inherit(model, base)
    return model, corpus


def bank_for(model: CaptionModel, corpus: Corpus, config: Config) -> Bank:
    if config.model.method is not Method.ranked:
        return CaptionBank(corpus.train, model)
    base = open_base(config.init, "cpu") if config.init else None
    return Bank(
        corpus.train, model, *starting_entries(corpus.train, config, model.views, model.phrases, base)
    )


def _known_texts(base: ModelFolder) -> list[str]:
    vocabulary = base.decoder.vocabulary
    if not vocabulary.whole_words:
        return [text for entry in base.entries() for text in (entry.caption, entry.low_level)]
    return [word for word in vocabulary.tokenizer.get_vocab() if not re.fullmatch(r"<\w+>", word)]


@torch.no_grad()
def _inherit(model: CaptionModel, base: ModelFolder) -> None:
    """Every weight and statistic of the base. Words that it lacks keep their random start."""
    for name in ("motion_encoder", "text_encoder", "aligner"):
        if network := getattr(model, name, None):
            network.load_state_dict(getattr(base, name).state_dict())
    old, new = _shared_tokens(base.decoder.vocabulary, model.decoder.vocabulary)
    inherited = base.decoder.state_dict()
    for name, weight in model.decoder.state_dict().items():
        if weight.shape == inherited[name].shape:
            weight.copy_(inherited[name])
        else:
            weight[new] = inherited[name][old]
    if model.ranked:
        weight = model.decoder.motion.weight
        weight.copy_(
            weight @ torch.from_numpy(np.float32(change_of_code(base.recogniser, model.recogniser))).T
        )


def _shared_tokens(old: Vocabulary, new: Vocabulary) -> tuple[Tensor, Tensor]:
    before, after = old.tokenizer.get_vocab(), new.tokenizer.get_vocab()
    return torch.tensor(list(before.values())), torch.tensor([after[word] for word in before])
