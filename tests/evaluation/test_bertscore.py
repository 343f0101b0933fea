import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import typer
from hypothesis import example, given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from tokenizers.processors import BertProcessing
from transformers import AutoModel, AutoTokenizer
from typer.testing import CliRunner

from mocaption.datasets import Clip
from mocaption.errors import MocaptionError
from mocaption.evaluation import BertScorer, bertscore, report
from mocaption.jobs.cli.evaluate import evaluate
from mocaption.jobs.cli.score import score
from mocaption.models.folder import STARTER

TEXTS = st.lists(st.sampled_from(["a", "person", "walks", "left", "café"]), max_size=6).map(" ".join)


@pytest.fixture(scope="module")
def encoder(bench, tmp_path_factory):
    """The toy BERT, with marks around each text as real ones have."""
    folder = shutil.copytree(bench.folder / "bert", tmp_path_factory.mktemp("encoder") / "bert")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.backend_tokenizer.post_processor = BertProcessing(("!", 1), ("#", 3))
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def scorer(encoder):
    return BertScorer(encoder, 1)


@pytest.fixture(scope="module")
def by_definition(encoder):
    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)

    @torch.no_grad()
    def f1(*texts):
        if not all(texts):
            return 0
        one, other = (model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0] for text in texts)
        cosines = torch.cosine_similarity(one[:, None], other[None], dim=-1)
        return float(2 / (1 / cosines[1:-1].amax(1).mean() + 1 / cosines[:, 1:-1].amax(0).mean()))

    return f1


def run(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@given(corpus=st.lists(st.tuples(st.lists(TEXTS, min_size=1, max_size=3), TEXTS), min_size=1, max_size=6))
@example(corpus=[([""], ""), (["a"], ""), (["", "left"], "left")])
def test_batched_scores_follow_the_definition(scorer, by_definition, corpus):
    expected = [max(by_definition(said, text) for text in references) for references, said in corpus]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bertscore, "CLIPS_AT_ONCE", 4)
        patch.setattr(bertscore, "BATCH_TEXTS", 3)
        assert scorer.f1(*zip(*corpus, strict=True)) == pytest.approx(expected, abs=1e-5)


def test_the_layer_is_the_one_asked_for(encoder, scorer):
    pair = [["a person walks"]], ["someone runs left"]
    assert BertScorer(encoder, 0).f1(*pair) != scorer.f1(*pair)


def test_a_caption_too_long_for_the_model_is_cut_with_a_warning(scorer, caplog):
    assert scorer.f1([["walks " * 600]], ["walks " * 700]) == pytest.approx([1])
    assert "only the first 512 tokens of 'walks" in caplog.text


def test_a_report_gains_bertscore_and_nothing_else_changes(scorer):
    clips = [Clip(str(index), "motion.npy", captions=("a man sits", "A man walks.")) for index in range(400)]
    said = {clip.id: "a man, walking" for clip in clips[:200]}
    plain, full = (report(clips, said, "lemmatised", bertscore=each) for each in (None, scorer))
    assert full.scores == plain.scores | {"bertscore": pytest.approx(50)}
    assert full.intervals == plain.intervals | {"bertscore": pytest.approx(plain.intervals["rouge_l"])}
    assert f"BERTScore is by {scorer.name}, layer 1" in full.as_text()
    assert "bert" not in (plain.as_text() + json.dumps(plain.as_json())).lower()


def test_an_unfit_model_is_refused(encoder, tmp_path):
    with pytest.raises(MocaptionError, match="has layers 0 to 1, not 2"):
        BertScorer(encoder, 2)
    with pytest.raises(MocaptionError, match="can't be loaded for BERTScore"):
        BertScorer(tmp_path, 1)
    weights = shutil.copytree(encoder, tmp_path / "part") / "model.safetensors"
    save_file({name: t.clone() for name, t in load_file(weights).items() if "query" not in name}, weights)
    with pytest.raises(MocaptionError, match=r"lacks weights, such as .*query"):
        BertScorer(weights.parent, 1)


def test_evaluate_uses_the_starter_writes_outside_it_and_score_agrees(
    synthetic, encoder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    flags = ["--bertscore-model", encoder, "--bertscore-layer", 1, "--format", "jsonl"]
    evaluated = json.loads(run(evaluate, "--data", synthetic, *flags))
    assert (evaluated["bertscore_model"], evaluated["bertscore_layer"]) == (str(encoder), 1)
    assert 0 < evaluated["bertscore_low"] < evaluated["bertscore"] < evaluated["bertscore_high"] <= 100
    (predictions,) = (tmp_path / "predictions").iterdir()
    assert not Path(STARTER, "predictions").exists()

    monkeypatch.setattr(bertscore, "MODEL", str(encoder))
    monkeypatch.setattr(bertscore, "LAYER", 1)
    assert json.loads(run(score, synthetic, predictions, "--bertscore", "--format", "jsonl")) == evaluated
    with pytest.raises(MocaptionError, match="give --bertscore-layer too"):
        run(score, synthetic, predictions, "--bertscore-model", "another")


def test_scoring_without_it_loads_no_model_library(synthetic, tmp_path):
    (tmp_path / "said.csv").write_text("id,caption\n0005_walk,a person walks\n")
    command = [sys.executable, "-X", "importtime", "-m", "mocaption.jobs.cli", "score", synthetic, "said.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"numpy", "torch", "transformers", "huggingface_hub"} == {"numpy"}
