"""Writing a model folder. `model.json` goes last and in one step, so it always holds one whole model."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
from torch import nn

from mocaption import storage
from mocaption.config import Method, Tuned, as_plain
from mocaption.database.entries import Entry
from mocaption.models.folder import (
    FORMAT,
    INDEX,
    PARTS_PREFIX,
    SAFE_SUFFIXES,
    SENTENCES,
    checksum,
    embedder_record,
    weights_of,
)
from mocaption.models.model import CaptionModel
from mocaption.pretrained import without_progress_bars


def save_model(
    location: str,
    model: CaptionModel,
    entries: Sequence[Entry],
    vectors: np.ndarray,
    training: Mapping[str, Any],
) -> None:
    """Replace the model at `location`. `vectors` holds one for each entry."""
    distinct, rows = np.unique(vectors, axis=0, return_inverse=True)
    stored = {"vectors": np.ascontiguousarray(distinct), "rows": rows}
    files = _network_files(model) | {
        "entries.jsonl": "".join(json.dumps(entry.as_json()) + "\n" for entry in entries).encode(),
        "vectors.safetensors": safetensors.numpy.save(stored),
    }
    content = {
        "config": as_plain(model.config),
        "decoder_width": model.decoder.width,
        "embedder": embedder_record(model.text_encoder, model.views if model.ranked else None),
        "files": {name: checksum(data) for name, data in sorted(files.items())},
    }
    identity = checksum(json.dumps(content).encode())[:16]
    for name, data in files.items():
        storage.write_bytes(storage.join(location, PARTS_PREFIX + identity, name), data)
    index = {"format": FORMAT, "id": identity, "training": training, **content}
    storage.write_bytes(storage.join(location, INDEX), json.dumps(index, indent=2).encode())
    for name in storage.list_names(location):
        if name.startswith(PARTS_PREFIX) and name != PARTS_PREFIX + identity:
            storage.remove(storage.join(location, name))


def _network_files(model: CaptionModel) -> dict[str, bytes]:
    def weights(network: nn.Module) -> bytes:
        return safetensors.torch.save(
            {name: t.detach().cpu().clone() for name, t in weights_of(network).items()}
        )

    files = {
        "decoder.safetensors": weights(model.decoder),
        "tokenizer.json": model.decoder.vocabulary.tokenizer.to_str().encode(),
    }
    if model.ranked:
        files["recogniser.safetensors"] = model.recogniser.to_bytes()
        files["views.safetensors"] = model.views.to_bytes()
    else:
        files["motion_encoder.safetensors"] = weights(model.motion_encoder)
    if model.aligner:
        files["aligner.safetensors"] = weights(model.aligner)
    if model.config.method not in (Method.sync, Method.ranked):
        files["decoder.json"] = model.decoder.language_model.config.to_json_string().encode()
    if model.config.text_encoder.tuned is not Tuned.all:
        return files | {"text_encoder.safetensors": weights(model.text_encoder)}
    with tempfile.TemporaryDirectory() as scratch, without_progress_bars():
        model.text_encoder.sentences.save(scratch, create_model_card=False)
        saved = [name for name in storage.list_files(scratch) if name.endswith(SAFE_SUFFIXES)]
        return files | {SENTENCES + name: Path(scratch, name).read_bytes() for name in saved}
