"""The model folder: all that captioning needs, with nothing in it to unpickle.

`model.json` names a subfolder of parts and holds the checksum of each. Each network loads on first use,
since a Serve replica or a database command needs only one, and torch is imported only then.
"""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import safetensors.numpy

from mocaption import storage
from mocaption.config import Method, ModelConfig, Tuned, build
from mocaption.database.entries import Entry
from mocaption.database.model import Embedder, LowLevelEmbedder
from mocaption.errors import MocaptionError
from mocaption.models.recogniser import Recogniser
from mocaption.models.views import Views
from mocaption.pretrained import fetch

if TYPE_CHECKING:
    from torch import nn

    from mocaption.models.aligner import Aligner
    from mocaption.models.decoder import TextDecoder
    from mocaption.models.motion_encoder import MotionEncoder
    from mocaption.models.recurrent import RecurrentDecoder
    from mocaption.models.sentences import FrozenSentences
    from mocaption.models.synchronous import SynchronousDecoder
    from mocaption.models.text_encoder import TextEncoder

FORMAT = 2  # 1 lacks only the `ranked` method
STARTER_NAME = "starter"
STARTER = str(Path(__file__).with_name(STARTER_NAME))
INDEX = "model.json"
PARTS_PREFIX = "parts-"
SENTENCES = "sentences/"  # a fine-tuned sentence-transformers folder
SAFE_SUFFIXES = (".json", ".txt", ".model", ".safetensors")

Network = TypeVar("Network", bound="nn.Module")


class ModelFolder:
    def __init__(self, location: str | None = None, device: str | None = None) -> None:
        """Open a model by path or URI, or else the starter. With no device it takes a GPU if there is one."""
        location = location or STARTER
        self.location, self._device = storage.absolute(location), device
        index = storage.join(location, INDEX)
        if not storage.exists(index):
            raise MocaptionError(f"{location} is not a model folder: it has no {INDEX}")
        try:
            self._index = json.loads(storage.read_bytes(index))
            if self._index["format"] > FORMAT:
                raise MocaptionError(f"{location} is in format {self._index['format']}: upgrade mocaption")
            self.id: str = self._index["id"]
            self.config = build(ModelConfig, self._index["config"])
            kind = _ViewsEmbedder if self.config.method is Method.ranked else _TextEmbedder
            self.embedder: Embedder = kind(self, **self._index["embedder"])
            self._checksums: dict[str, str] = self._index["files"]
        except (ValueError, KeyError, TypeError) as error:
            raise MocaptionError(f"{index} is damaged: {error!r}") from error

    @property
    def reference(self) -> str | None:
        """How another node opens this model. Each has its own copy of the starter."""
        return None if realpath(self.location) == realpath(STARTER) else self.location

    @cached_property
    def motion_encoder(self) -> "MotionEncoder":
        from mocaption.models.motion_encoder import MotionEncoder

        network = MotionEncoder(
            self.config.motion_encoder, self.config.features, self._index["decoder_width"]
        )
        return self._with_weights(network, "motion_encoder.safetensors")

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser.from_bytes(self._read("recogniser.safetensors"))

    @cached_property
    def views(self) -> Views:
        return Views.from_bytes(self._read("views.safetensors"))

    @cached_property
    def decoder(self) -> "TextDecoder | SynchronousDecoder | RecurrentDecoder":
        from mocaption.models.recurrent import RecurrentDecoder
        from mocaption.models.synchronous import SynchronousDecoder
        from mocaption.models.vocabulary import Vocabulary

        vocabulary = Vocabulary.from_json(self._read("tokenizer.json").decode())
        if self.config.method is Method.ranked:
            return self._with_weights(RecurrentDecoder(vocabulary, self.config), "decoder.safetensors")
        if self.config.method is Method.sync:
            return self._with_weights(
                SynchronousDecoder(vocabulary, self.config.decoder), "decoder.safetensors"
            )
        from mocaption.models.decoder import TextDecoder  # and transformers, which takes seconds

        architecture = json.loads(self._read("decoder.json"))
        network = TextDecoder.from_architecture(architecture, vocabulary, self.config.decoder)
        return self._with_weights(network, "decoder.safetensors").for_inference(self.entries)

    @cached_property
    def text_encoder(self) -> "TextEncoder":
        from mocaption.models.sentences import load_sentences
        from mocaption.models.text_encoder import TextEncoder

        config = self.config.text_encoder
        if config.tuned is Tuned.all:
            with tempfile.TemporaryDirectory() as scratch:
                self._unpack_sentences(Path(scratch))
                network = TextEncoder(load_sentences(Path(scratch, SENTENCES))).to(self.device).eval()
        else:
            network = TextEncoder(self.phrases, with_head=config.tuned is Tuned.head)
            network = self._with_weights(network, "text_encoder.safetensors")
        views = self.views if self.config.method is Method.ranked else None
        if embedder_record(network, views)["fingerprint"] != self.embedder.fingerprint:
            raise MocaptionError(f"{config.pretrained} has changed since {self.location} was trained with it")
        return network

    @cached_property
    def aligner(self) -> "Aligner | None":
        from mocaption.models.aligner import Aligner

        if self.config.aligner is None:
            return None
        network = Aligner(self.config.aligner, self.config.features, self.phrases.dimension)
        return self._with_weights(network, "aligner.safetensors")

    @cached_property
    def phrases(self) -> "FrozenSentences":
        """The pretrained text encoder, as it was before training."""
        from mocaption.models.sentences import FrozenSentences

        return FrozenSentences(fetch(self.config.text_encoder.pretrained)).to(self.device)

    @cached_property
    def device(self) -> str:
        import torch

        return self._device or ("cuda" if torch.cuda.is_available() else "cpu")

    def entries(self) -> list[Entry]:
        return [Entry.from_json(json.loads(line)) for line in self._read("entries.jsonl").splitlines()]

    def seed(self) -> tuple[list[Entry], np.ndarray]:
        """The training set's entries and their vectors, with which a new database starts."""
        stored = safetensors.numpy.load(self._read("vectors.safetensors"))
        return self.entries(), stored["vectors"][stored["rows"]]

    def _read(self, name: str) -> bytes:
        location = storage.join(self.location, PARTS_PREFIX + self.id, name)
        content = storage.read_bytes(location)
        if checksum(content) != self._checksums.get(name):
            raise MocaptionError(f"{location} is damaged: its checksum differs from the one in {INDEX}")
        return content

    def _with_weights(self, network: Network, name: str) -> Network:
        import safetensors.torch
        import torch

        weights = safetensors.torch.load(self._read(name))
        with torch.no_grad():
            for key, tensor in weights_of(network).items():
                tensor.copy_(weights[key])
        return network.to(self.device).eval()

    def _unpack_sentences(self, scratch: Path) -> None:
        for name in filter(lambda name: name.startswith(SENTENCES), self._checksums):
            if ".." in Path(name).parts or not name.endswith(SAFE_SUFFIXES):
                raise MocaptionError(f"{self.location} is damaged: a model holds no such file as {name}")
            storage.write_bytes(str(scratch / name), self._read(name))


@dataclass(frozen=True)
class _TextEmbedder(LowLevelEmbedder):
    """The text encoder as a database sees it. Its weights load only when there is text to embed."""

    folder: ModelFolder
    fingerprint: str
    dimension: int

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.folder.text_encoder.embed(texts)


@dataclass(frozen=True)
class _ViewsEmbedder:
    folder: ModelFolder
    fingerprint: str
    dimension: int

    def embed_entries(self, entries: Sequence[Entry]) -> np.ndarray:
        return self.folder.views.of_entries(entries, self.folder.text_encoder.sentences)

    def embed_queries(self, texts: Sequence[str]) -> list[np.ndarray]:
        return self.folder.views.of_queries(texts, self.folder.text_encoder.sentences)


def open_base(init: str, device: str | None = None) -> ModelFolder:
    """The model that a config's `init` names."""
    return ModelFolder(None if init == STARTER_NAME else init, device)


def weights_of(network: "nn.Module") -> dict[str, Any]:
    """A network's state, with tied weights under one name only."""
    state = network.state_dict(keep_vars=True)
    first_names = {id(tensor): name for name, tensor in reversed(state.items())}
    return {name: tensor for name, tensor in state.items() if first_names[id(tensor)] == name}


def embedder_record(text_encoder: "TextEncoder", views: Views | None) -> dict[str, Any]:
    if views is None:
        return {"fingerprint": text_encoder.fingerprint(), "dimension": text_encoder.dimension}
    return {"fingerprint": views.fingerprint(text_encoder.fingerprint()), "dimension": sum(views.sizes)}


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
