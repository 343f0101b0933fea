import json
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from mocaption.datasets import Clip
from mocaption.errors import MocaptionError
from mocaption.evaluation import METRICS, PROTOCOLS, normalise, report, score_captions

WORDS = st.sampled_from(["a", "person", "Walks", "walked", "left,", "turns"])
REFERENCES = st.lists(st.lists(WORDS, min_size=1, max_size=12).map(" ".join), min_size=1, max_size=4)
PREDICTION = st.lists(WORDS, max_size=12).map(" ".join)


def oracle(references, predictions, protocol):
    truth = {i: [normalise(text, protocol) for text in texts] for i, texts in enumerate(references)}
    said = {i: [normalise(text, protocol)] for i, text in enumerate(predictions)}
    bleu, _ = Bleu(4).compute_score(truth, said, verbose=0)
    scores = bleu[0], bleu[3], Rouge().compute_score(truth, said)[0], Cider().compute_score(truth, said)[0]
    return pytest.approx({name: 100 * score for name, score in zip(METRICS, scores, strict=True)}, abs=1e-6)


def clips_of(captions):
    return [Clip(str(index), "motion.npy", captions=(caption,)) for index, caption in enumerate(captions)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=60)
@given(corpus=st.lists(st.tuples(REFERENCES, PREDICTION), min_size=1, max_size=8))
@example(corpus=[(["a"], ""), (["person"], "")])
@example(corpus=[(["a person turns " * 40], "person turns a " * 39), (["walks", "?"], "walks")])
def test_scores_equal_pycocoevalcap(protocol, corpus):
    references, predictions = zip(*corpus, strict=True)
    assert score_captions(references, predictions, protocol) == oracle(references, predictions, protocol)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_scores_equal_pycocoevalcap_on_real_captions(real_data, protocol):
    rows = map(json.loads, (real_data / "cmu/captions.jsonl").read_text("utf-8").splitlines())
    captions = [row["captions"] for row in rows if len(row["captions"]) > 1][:300]
    references, predictions = [texts[1:] for texts in captions], [texts[0] for texts in captions]
    assert score_captions(references, predictions, protocol) == oracle(references, predictions, protocol)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("raw", "an actor is sitting bent his knees 2x walks left to the café"),
        ("lemmatised", "an actor is sit bend his knee 2x walk left to the café"),
    ],
)
def test_normalise(protocol, expected):
    assert (
        normalise(" An actor is sitting; bent_his knees 2x, WALKS left\nto the café.", protocol) == expected
    )


def test_an_empty_prediction_earns_nothing_from_a_wordless_reference():
    assert score_captions([["?"]], [""]) == dict.fromkeys(METRICS, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "no clips"),
        (([["a"]], []), "0 predictions were given for 1 clips"),
        (([[]], ["a"]), "at least one reference"),
        (([["a"]], ["a"], "stemmed"), "choose from raw, lemmatised"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(MocaptionError, match=message):
        score_captions(*arguments)


def test_a_report_covers_exactly_its_clips():
    result = report(clips_of(["a man walks", "a man runs"]), {"0": "a man walks", "other": "a man runs"})
    assert (result.clips, result.missing) == (2, 1)
    assert result.scores == score_captions([["a man walks"], ["a man runs"]], ["a man walks", ""])
    assert "1 without a prediction, raw protocol" in result.as_text()
    assert result.as_json()["cider_low"] == result.intervals["cider"][0]


def test_supplied_lemmas_are_the_lemmatised_references():
    clips = [Clip("0", "motion.npy", captions=("he wound up",), lemmas=("he wind up",))]
    assert report(clips, {"0": "He winds up"}, "lemmatised").scores["rouge_l"] == pytest.approx(100)
    assert report(clips, {"0": "He wound up"}, "raw").scores["rouge_l"] == pytest.approx(100)


def test_intervals_are_seeded_and_as_wide_as_theory_says():
    clips = clips_of(["walks"] * 400)
    predictions = {clip.id: "walks" for clip in clips[:200]}
    result = report(clips, predictions)
    assert result == report(clips, predictions)
    assert result.intervals["rouge_l"] == pytest.approx((50 - 4.9, 50 + 4.9), abs=0.6)


def test_copies_of_a_recording_do_not_narrow_the_interval():
    clips = [replace(clip, group=clip.id) for clip in clips_of(["walks", "runs"] * 10)]
    copies = [replace(clip, id=f"{clip.id}/{copy}") for clip in clips for copy in range(5)]
    once, five_times = (report(each, {clip.id: "walks" for clip in each}) for each in (clips, copies))
    assert five_times.intervals["rouge_l"] == pytest.approx(once.intervals["rouge_l"])
