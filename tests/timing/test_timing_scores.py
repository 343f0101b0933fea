import json

import pytest

from mocaption.datasets import Clip
from mocaption.datasets.manifest import read_manifest
from mocaption.datasets.true_times import TrueEvent, TrueSpan
from mocaption.evaluation.timing import score_timing
from mocaption.motion.readers import ReadOptions
from mocaption.results import Result, Segment, Word

CAPTION = "a person walks, then does a flip"
SPANS = (TrueSpan(0, 4, "walks"), TrueSpan(4, 10, "does a flip"))


def result(text, times):
    words = list(map(Word, text.split(), times, times[1:]))
    return Result("", times[-1], text, 1, "", [], [Segment(times[0], times[-1], text, words)])


@pytest.mark.parametrize("spans", [SPANS, (TrueSpan(0, 4), TrueSpan(4, 10))])
def test_scores_of_a_given_caption(spans):
    # The phrases run from 0 to 2 and from 2 to 10, and the middle of "does" is before its true span.
    clips = [Clip("a", "", captions=(CAPTION,), spans=spans)]
    scores = score_timing(clips, {"a": result(CAPTION, [0, 0, 0, 1, 2, 3, 4, 10])})
    assert scores == {"coverage": 100, "iou": 62.5, "iop": 87.5, "element_of": 50}


def test_a_generated_caption_counts_if_it_names_each_action_in_order():
    results = {
        "named": result("someone walking and flipping", [0, 0, 3, 4, 10]),
        "reversed": result("flips then walks", [0, 1, 2, 10]),
        "partial": result("walks", [0, 10]),
    }
    clips = [Clip(name, "", captions=(CAPTION,), spans=SPANS) for name in [*results, "failed"]]
    assert score_timing(clips, results) == {"coverage": 25, "iou": 100, "iop": 100, "element_of": 100}


@pytest.mark.parametrize(("start", "end", "found"), [(4, 6, 100), (1, 3, 0), (3, 7, 0)])
def test_an_event_is_found_by_a_short_phrase_that_holds_it(start, end, found):
    text = "a person walks, then jumps, then walks"
    clips = [Clip("a", "", captions=(text,), event=TrueEvent(1, 5.0))]
    scores = score_timing(clips, {"a": result(text, [0, 0, 0, start, start, end, end, 9])})
    assert scores == {"coverage": 100, "events_found": found}


def test_clips_without_true_times_give_no_scores():
    assert score_timing([Clip("a", "", captions=(CAPTION,))], {}) == {}


def read_row(tmp_path, **fields):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"motion": "a.npy", **fields}))
    return read_manifest(str(tmp_path / "rows.jsonl"), ReadOptions())[0]


@pytest.mark.parametrize("written", [lambda value: value, json.dumps], ids=["json", "table cell"])
def test_a_manifest_gives_true_times(tmp_path, written):
    spans, event = [{"start": 0, "end": 4, "phrase": "walks"}], {"phrase": 1, "at": 2.5}
    clip = read_row(tmp_path, spans=written(spans), event=written(event))
    assert (clip.spans, clip.event) == (SPANS[:1], TrueEvent(1, 2.5))


def test_an_event_column_that_means_something_else_is_ignored(tmp_path):
    assert read_row(tmp_path, event="long jump final").event is None


@pytest.mark.parametrize("spans", ["soon", 3, [[0, 1]], [{"start": 0}], [{"start": 2, "end": 1}]])
def test_malformed_spans_fail_their_row(tmp_path, spans):
    assert "'spans'" in read_row(tmp_path, spans=spans).error
