import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from mocaption import Captioner, storage, takes
from mocaption.datasets.synthetic import perform
from mocaption.errors import MocaptionError
from mocaption.models.folder import ModelFolder
from mocaption.models.saving import save_model
from mocaption.stages import Stages

MOTIONS = [perform("walk", seconds=2), perform("kick", seconds=7), perform("wave", seconds=4)]


def saved(bench, folder, preset, *overrides):
    config, model, bank = bench.build(preset, *overrides)
    save_model(str(folder), model, bank.entries, bank.vectors, {})
    return config, model, bank


@pytest.mark.parametrize(
    "settings",
    [
        ["compact"],
        ["starter"],
        ["kit"],
        ["sync"],
        ["tiny", "model.method=base"],
        ["tiny", "model.method=top1"],
    ],
    ids=" ".join,
)
def test_a_folder_and_its_database_caption_as_the_model_in_training_did(bench, tmp_path, settings):
    config, model, bank = saved(bench, tmp_path / "model", *settings)
    plans = [takes.plan(str(number), motion, config.model) for number, motion in enumerate(MOTIONS)]
    expected = takes.finish(plans, Stages(model, bank))
    with Captioner.load(tmp_path / "model", tmp_path / "db") as captioner:
        together = captioner.caption(MOTIONS)
        alone = [captioner.caption(motion)[0] for motion in MOTIONS]
    assert [r.caption for r in together] == [r.caption for r in expected] == [r.caption for r in alone]
    assert [r.low_level for r in together] == [r.low_level for r in expected]
    assert [r.segments for r in together] == [r.segments for r in expected]
    assert {file.suffix for file in (tmp_path / "model").rglob("*.*")} <= {".json", ".jsonl", ".safetensors"}


def test_top1_answers_with_the_best_retrieved_caption_and_base_retrieves_nothing(bench, tmp_path):
    for method in ("top1", "base"):
        saved(bench, tmp_path / method, "tiny", f"model.method={method}")
    top1, base = (Captioner.load(tmp_path / name).caption(MOTIONS[0])[0] for name in ("top1", "base"))
    assert top1.caption == top1.retrieved[0].caption
    assert base.retrieved == []


@pytest.mark.parametrize("preset", ["tiny", "starter"])
def test_fine_tuning_starts_from_the_base_with_room_for_new_words(bench, tmp_path, monkeypatch, preset):
    _, base, _ = saved(bench, tmp_path, preset, "data.glossary=false")
    own = [replace(sample, captions=["a person zorbas"]) for sample in bench.corpus.train[:4]]
    monkeypatch.setattr(bench, "corpus", replace(bench.corpus, train=own))
    _, model, bank = bench.build(preset, "data.glossary=false", f"init={tmp_path}", "seed=1")

    def vector(of, word):
        table = of.decoder.words if of.ranked else of.decoder.embed
        return table(torch.tensor(of.decoder.vocabulary.encode(word)))

    assert torch.equal(vector(model, "walks"), vector(base, "walks"))
    assert torch.equal(model.aligner.embed.weight, base.aligner.embed.weight)
    assert model.decoder.vocabulary.unknown not in model.decoder.vocabulary.encode("zorbas")
    assert "a person zorbas" in {entry.caption for entry in bank.entries}


def test_a_save_that_dies_at_any_write_leaves_one_whole_model(bench, tmp_path, monkeypatch):
    saved(bench, tmp_path, "tiny")
    first, write = ModelFolder(str(tmp_path)).id, storage.write_bytes
    _, model, bank = bench.build("tiny", "model.decoder.width=24")
    for allowed in range(100):
        writes = iter(range(allowed))
        monkeypatch.setattr(storage, "write_bytes", lambda *call, left=writes: [next(left), write(*call)])
        try:
            save_model(str(tmp_path), model, bank.entries, bank.vectors, {})
            break
        except StopIteration:
            folder = ModelFolder(str(tmp_path))
            assert (folder.id, folder.decoder.width) == (first, 16)
    assert allowed > 5
    assert ModelFolder(str(tmp_path)).decoder.width == 24
    assert len(list(tmp_path.glob("parts-*"))) == 1


def test_damage_and_newer_formats_are_refused(bench, tmp_path):
    saved(bench, tmp_path, "tiny")
    weights = next(tmp_path.glob("parts-*/decoder.safetensors"))
    weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(MocaptionError, match=r"decoder\.safetensors is damaged"):
        _ = ModelFolder(str(tmp_path)).decoder

    index = tmp_path / "model.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format": 99}))
    with pytest.raises(MocaptionError, match="upgrade"):
        ModelFolder(str(tmp_path))
    index.write_text("{")
    with pytest.raises(MocaptionError, match=r"model\.json is damaged"):
        ModelFolder(str(tmp_path))
    with pytest.raises(MocaptionError, match="not a model folder"):
        ModelFolder(str(tmp_path / "nowhere"))


def test_stored_vectors_are_those_of_the_stored_encoder(bench, tmp_path):
    saved(bench, tmp_path, "kit")
    folder = ModelFolder(str(tmp_path))
    entries, vectors = folder.seed()
    np.testing.assert_allclose(folder.embedder.embed([e.low_level for e in entries]), vectors, atol=1e-5)
