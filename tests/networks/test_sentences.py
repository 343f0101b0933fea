import json
import shutil

import numpy as np
import pytest
import torch

from mocaption.models import bert
from mocaption.models.sentences import FrozenSentences, load_sentences
from mocaption.pretrained import fetch

TEXTS = [
    "walks",
    "A person KICKS with the left leg",
    "a person waves with the right hand",
    "",
    "the café's 舞者 bows [SEP] twice 🙂",
    "steps forward, " * 120,  # past the longest input
]


@pytest.fixture(scope="module")
def minilm():
    folder = fetch("sentence-transformers/all-MiniLM-L6-v2")
    library = load_sentences(folder)
    return folder, library, library.encode(TEXTS)


def test_in_full_precision_the_vectors_and_weights_are_the_librarys(minilm, monkeypatch):
    folder, library, expected = minilm
    monkeypatch.setattr(bert, "cpu_has", lambda _: False)
    sentences = FrozenSentences(folder)
    assert isinstance(sentences.model, bert.PackedBert)
    np.testing.assert_allclose(sentences(TEXTS), expected, atol=1e-5)
    assert all(torch.equal(*pair) for pair in zip(sentences.weights(), library.parameters(), strict=True))


def test_a_vector_is_close_to_the_librarys_and_independent_of_its_batch(minilm):
    folder, _, expected = minilm
    sentences = FrozenSentences(folder)
    together = sentences(TEXTS)
    assert (together * expected).sum(axis=1).min() > 0.999
    sentences.forget()
    np.testing.assert_allclose(np.concatenate([sentences([text]) for text in TEXTS]), together, atol=1e-5)


@pytest.mark.parametrize(("pooling", "packed"), [("mean", True), ("max", False), ("cls", False)])
def test_any_sentence_encoder_gives_its_own_vectors(bench, tmp_path, pooling, packed):
    folder = shutil.copytree(bench.folder / "sentences", tmp_path / "sentences")
    settings = folder / "1_Pooling" / "config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"pooling_mode": pooling}))
    sentences, texts = FrozenSentences(folder), [text for text in TEXTS if text]
    assert isinstance(sentences.model, bert.PackedBert) == packed
    expected = load_sentences(folder).encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(sentences(texts), expected, atol=1e-3)
