"""BERTScore (Zhang et al., 2020), with no idf weighting and no baseline rescaling.

Each token is paired with the other caption's most similar one, by a pretrained encoder's vectors.
"""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mocaption.errors import MocaptionError

MODEL = "FacebookAI/roberta-base"
LAYER = 10  # the authors' choice for that model
CLIPS_AT_ONCE = 128
BATCH_TEXTS = 16

log = logging.getLogger(__name__)


class _Tokens(NamedTuple):
    vectors: np.ndarray  # of unit length
    counted: np.ndarray  # false for the start and end marks, which can be matched but seek no match


class BertScorer:
    def __init__(self, folder: str | Path, layer: int, name: str | None = None) -> None:
        """`folder` holds a transformers encoder. `name` is what reports call it."""
        self.name, self.layer = name or str(folder), layer
        self._tokenizer, self._model = _load(folder, self.name)
        config = self._model.config
        if not 0 <= layer <= config.num_hidden_layers:
            raise MocaptionError(f"{self.name} has layers 0 to {config.num_hidden_layers}, not {layer}")
        longest = self._tokenizer.model_max_length
        self._max_tokens = min(longest, getattr(config, "max_position_embeddings", longest))

    def f1(self, references: Sequence[Sequence[str]], predictions: Sequence[str]) -> np.ndarray:
        """Each prediction's best F1 over its references, at most 1. An empty text matches nothing."""
        pairs = list(zip(references, predictions, strict=True))
        scores = []
        for first in range(0, len(pairs), CLIPS_AT_ONCE):
            some = pairs[first : first + CLIPS_AT_ONCE]
            tokens = dict(self._embed({text for captions, said in some for text in (*captions, said)}))
            scores += [max(_f1(tokens[said], tokens[text]) for text in captions) for captions, said in some]
        return np.array(scores)

    def _embed(self, texts: set[str]) -> Iterator[tuple[str, _Tokens]]:
        import torch

        by_length = sorted(texts, key=lambda text: (len(text), text))
        for first in range(0, len(by_length), BATCH_TEXTS):
            batch = by_length[first : first + BATCH_TEXTS]
            inputs = self._tokenizer(
                [text.strip() for text in batch],
                padding=True,
                truncation=True,
                max_length=self._max_tokens,
                return_special_tokens_mask=True,
                return_tensors="pt",
            )
            counted = inputs.pop("special_tokens_mask").numpy() == 0
            present = inputs["attention_mask"].numpy() == 1
            if not present.any():  # only empty texts, and a tokenizer that adds no marks
                yield from ((text, _Tokens(np.empty(0), np.empty(0, bool))) for text in batch)
                continue
            with torch.inference_mode():
                layers = self._model(**inputs.to(self._model.device), output_hidden_states=True).hidden_states
            vectors = torch.nn.functional.normalize(layers[self.layer], dim=-1).cpu().numpy()
            for row, text in enumerate(batch):
                if present[row].sum() == self._max_tokens:
                    log.warning("BERTScore reads only the first %d tokens of %.40r", self._max_tokens, text)
                yield text, _Tokens(vectors[row, present[row]], counted[row, present[row]])


def _f1(prediction: _Tokens, reference: _Tokens) -> float:
    if not (prediction.counted.any() and reference.counted.any()):
        return 0.0
    similarity = prediction.vectors @ reference.vectors.T
    precision = similarity.max(axis=1)[prediction.counted].mean()
    recall = similarity.max(axis=0)[reference.counted].mean()
    return float(2 * precision * recall / (precision + recall)) if min(precision, recall) > 0 else 0.0


def _load(folder: str | Path, name: str) -> tuple[Any, Any]:
    import torch
    from safetensors import SafetensorError
    from transformers import AutoModel, AutoTokenizer
    from transformers import logging as notices

    local = {"local_files_only": True, "trust_remote_code": False}
    verbosity = notices.get_verbosity()
    notices.set_verbosity_error()  # or it lists the heads that go unused; missing weights are checked below
    try:
        # RoBERTa would otherwise spell a caption's first word unlike the same word further on.
        tokenizer = AutoTokenizer.from_pretrained(folder, add_prefix_space=True, **local)
        model, loading = AutoModel.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **local
        )
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise MocaptionError(f"{name} can't be loaded for BERTScore: {cause}") from error
    finally:
        notices.set_verbosity(verbosity)
    if model.config.is_encoder_decoder or tokenizer.pad_token is None:
        raise MocaptionError(f"{name} is no text encoder like BERT or RoBERTa, which BERTScore needs")
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise MocaptionError(f"{name} lacks weights, such as {missing[0]}")
    return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
