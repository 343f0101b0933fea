import numpy as np
import pytest

from mocaption.choice.consensus import most_agreed
from mocaption.results import Retrieved

MEANINGS = {"walks": [1, 0, 0], "strolls": [0.9, 0.44, 0], "paces": [0.8, 0.6, 0], "jumps": [0, 0, 1]}


def embed(texts):
    return np.array([MEANINGS[text] for text in texts])


def test_the_central_candidate_wins_unless_retrieval_backs_another():
    candidates = ["jumps", "walks", "strolls", "paces"]
    backing = [Retrieved("jumps", 0.99, "test"), Retrieved("walks", 0.6, "test")]
    assert most_agreed([candidates, candidates], [[], backing], embed) == [2, 0]


@pytest.mark.parametrize("beams", [1, 4])
def test_even_an_untrained_decoder_writes_the_new_words_of_a_close_match(bench, beams):
    config, model, _ = bench.build("compact", f"model.decoder.beams={beams}")
    (example,) = bench.examples(config, count=1)
    retrieved = [[Retrieved("A person does the Zorba.", score, "test")] for score in (1.0, 0.5)]
    close, far = model.decoder.caption(
        model.motion_encoder.each([example.patches] * 2), [example.query] * 2, retrieved
    )
    assert close[0].text == "a person does the zorba"
    assert far[0].text != close[0].text
    assert not any("<" in candidate.text for candidate in close + far)
