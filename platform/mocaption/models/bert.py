"""Mean-pooled BERT, the usual sentence encoder, run on texts laid end to end with no padding.

It gives sentence-transformers' vectors several times faster, and spares that library's import.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from mocaption.models.linear import PackedLinear, cpu_has

CPU_BATCH_TOKENS, BATCH_TOKENS = 384, 16_384  # a CPU is fastest while a batch stays in its cache
ROW_MULTIPLE = 16  # oneDNN compiles a kernel for each shape that it meets

_TABLES = [f"embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type")]
_QUERY_KEY_VALUE = [f"attention.self.{name}" for name in ("query", "key", "value")]
_AFTER_ATTENTION = [
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
]


class PackedBert(nn.Module):
    def __init__(self, folder: Path, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.config = _settings(folder / "config.json")
        self.dimension: int = self.config["hidden_size"]
        self.names = _weight_names(self.config["num_hidden_layers"])
        self.weights = nn.ParameterList(nn.Parameter(weights[name].float(), False) for name in self.names)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        longest = _settings(folder / "sentence_bert_config.json").get("max_seq_length")
        longest = longest or _settings(folder / "tokenizer_config.json").get("model_max_length", np.inf)
        self.tokenizer.enable_truncation(min(longest, self.config["max_position_embeddings"]))

    @classmethod
    def open(cls, folder: Path) -> "PackedBert | None":
        """None for a folder that holds any other kind of sentence encoder."""
        if not _is_mean_pooled_bert(folder):
            return None
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        names = _weight_names(_settings(folder / "config.json")["num_hidden_layers"])
        return cls(folder, weights) if weights.keys() >= set(names) else None

    @torch.inference_mode()
    def forward(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, texts x dimension. A text's vector doesn't depend on the others."""
        encodings = [self.tokenizer.encode(text) for text in texts]
        vectors = np.empty((len(texts), self.dimension), dtype=np.float32)
        for rows in _batches(encodings, CPU_BATCH_TOKENS if self.weights[0].is_cpu else BATCH_TOKENS):
            vectors[rows] = self._embed([encodings[row].ids for row in rows]).cpu().numpy()
        return vectors

    def _embed(self, texts: list[list[int]]) -> Tensor:
        """Texts of equal length are neighbours, and attend in one call."""
        words, places, kinds = self.weights[0], self.weights[1], self.weights[2]
        runs = [(len(list(run)), length) for length, run in groupby(map(len, texts))]
        filler = [0] * (-sum(map(len, texts)) % ROW_MULTIPLE)
        tokens = torch.tensor([token for text in texts for token in text] + filler, device=words.device)
        positions = torch.tensor(
            [n for text in texts for n in range(len(text))] + filler, device=words.device
        )
        sizes = [count * length for count, length in runs] + [len(filler)]

        def by_text(rows: Tensor) -> list[Tensor]:
            return [part.unflatten(0, run) for part, run in zip(rows.split(sizes), runs, strict=False)]

        hidden = self._norm("embeddings.LayerNorm")(words[tokens] + kinds[0] + places[positions])
        for project, merge, first_norm, expand, shrink, second_norm in self._layers:
            projected = project(hidden).float().unflatten(1, (3, self.config["num_attention_heads"], -1))
            attended = torch.zeros_like(projected[:, 0])
            for source, target in zip(by_text(projected), by_text(attended), strict=True):
                result = functional.scaled_dot_product_attention(*source.permute(2, 0, 3, 1, 4))
                target.copy_(result.transpose(1, 2))
            hidden = first_norm(hidden.add_(merge(attended.flatten(1))))
            hidden = second_norm(hidden.add_(shrink(functional.gelu(expand(hidden)))))
        return functional.normalize(torch.cat([run.mean(dim=1) for run in by_text(hidden)]))

    @cached_property
    def _layers(self) -> list[list[Callable[[Tensor], Tensor]]]:
        layers = []
        for number in range(self.config["num_hidden_layers"]):
            prefix = f"encoder.layer.{number}."
            rest = [
                (self._norm if name.endswith("Norm") else self._linear)(prefix + name)
                for name in _AFTER_ATTENTION
            ]
            layers.append([self._linear(*(prefix + name for name in _QUERY_KEY_VALUE)), *rest])
        return layers

    def _apply(self, *arguments: Any, **options: Any) -> "PackedBert":
        self.__dict__.pop("_layers", None)  # they were made for the device that it is leaving
        return super()._apply(*arguments, **options)

    def _linear(self, *names: str) -> Callable[[Tensor], Tensor]:
        weight, bias = (torch.cat(parts) for parts in zip(*map(self._weight_and_bias, names), strict=True))
        if weight.is_cpu and cpu_has("avx512_bf16"):
            return PackedLinear(weight, bias, torch.bfloat16)
        return partial(functional.linear, weight=weight, bias=bias)

    def _norm(self, name: str) -> Callable[[Tensor], Tensor]:
        weight, bias = self._weight_and_bias(name)
        epsilon = self.config.get("layer_norm_eps", 1e-12)
        return lambda rows: functional.layer_norm(rows, weight.shape, weight, bias, epsilon)

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        index = self.names.index(f"{name}.weight")
        return self.weights[index], self.weights[index + 1]


def _batches(encodings: Sequence[Encoding], tokens: int) -> Iterator[list[int]]:
    """Indices, shortest text first, about so many tokens at a time."""
    batch: list[int] = []
    size = 0
    for row in sorted(range(len(encodings)), key=lambda row: len(encodings[row])):
        if batch and size + len(encodings[row]) > tokens:
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += len(encodings[row])
    if batch:
        yield batch


def _weight_names(layers: int) -> list[str]:
    """In the order of transformers' BertModel, on which an encoder's fingerprint depends."""
    inner = [
        f"encoder.layer.{n}.{name}" for n in range(layers) for name in _QUERY_KEY_VALUE + _AFTER_ATTENTION
    ]
    modules = ["embeddings.LayerNorm", *inner, "pooler.dense"]
    return _TABLES + [f"{module}.{kind}" for module in modules for kind in ("weight", "bias")]


def _is_mean_pooled_bert(folder: Path) -> bool:
    modules = [(m["type"].rpartition(".")[2], m["path"]) for m in _settings(folder / "modules.json")]
    config, pooling = _settings(folder / "config.json"), _settings(folder / "1_Pooling/config.json")
    modes = [
        value if key == "pooling_mode" else key for key, value in pooling.items() if "mode" in key and value
    ]
    extras = _settings(folder / "sentence_bert_config.json") | _settings(
        folder / "config_sentence_transformers.json"
    )
    return (
        modules[:2] == [("Transformer", ""), ("Pooling", "1_Pooling")]
        and all(kind == "Normalize" for kind, _ in modules[2:])
        and (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and modes in (["mean"], ["pooling_mode_mean_tokens"])
        and not any(extras.get(key) for key in ("do_lower_case", "default_prompt_name", "truncate_dim"))
        and all((folder / name).exists() for name in ("tokenizer.json", "model.safetensors"))
    )


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}
