"""Our loop against transformers' `generate`, and each shortcut against its absence."""

import json

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from mocaption.config import DecoderConfig
from mocaption.database.entries import Entry
from mocaption.models import decoder as decoders
from mocaption.models.decoder import CAPTION, DESCRIBE, TextDecoder
from mocaption.models.drafts import Habits, drafted
from mocaption.models.folder import weights_of
from mocaption.models.linear import Int8Linear, Linear, cpu_has
from mocaption.models.runner import LARGE_WIDTH, Runner
from mocaption.models.shortcuts import Shortcuts
from mocaption.models.vocabulary import Vocabulary
from mocaption.results import Retrieved

TEXTS = ["a person walks forward", "a person jumps to the left", "someone waves the right hand"]
RETRIEVED = [[Retrieved(text, 0.5, "test") for text in TEXTS[:count]] for count in (2, 0, 1, 3)]
WIDE = {"hidden_size": LARGE_WIDTH, "num_hidden_layers": 1, "initializer_range": 0.05}
ARCHITECTURES = {
    "gpt2": {},
    "gpt_neox": {"intermediate_size": 64},
    "llama": {"intermediate_size": 64, "num_key_value_heads": 2},
    "gptj": {"rotary_dim": 4},  # whose attention can't be replaced
}


def make(kind="gpt2", beams=1, vocabulary=None, **settings):
    """Random weights, large enough that what it writes depends on all that it reads."""
    torch.manual_seed(0)
    vocabulary = vocabulary or Vocabulary.from_texts(TEXTS)
    settings = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.25} | settings
    size = {"vocab_size": vocabulary.tokenizer.get_vocab_size(), "num_attention_heads": 4}
    config = AutoConfig.for_model(
        kind, eos_token_id=0, bos_token_id=0, **size, **ARCHITECTURES[kind], **settings
    )
    model = AutoModelForCausalLM.from_config(config)
    decoder = TextDecoder(model, vocabulary, DecoderConfig(beams=beams), TEXTS).eval()
    decoder.low_level_lengths = decoder.caption_lengths = range(1, 13)
    return decoder, [torch.randn(length, decoder.width) for length in (3, 9, 1, 5)]


def generated(decoder, motion, prompt, **search):
    inputs = torch.cat([motion, decoder.embed(torch.tensor(prompt))])[None]
    output = decoder.language_model.generate(
        inputs_embeds=inputs,
        attention_mask=torch.ones(inputs.shape[:2], dtype=torch.long),
        suppress_tokens=decoder.vocabulary.unwritable({}),
        min_new_tokens=1,
        max_new_tokens=12,
        pad_token_id=0,
        return_dict_in_generate=True,
        output_scores=True,
        **search,
    )
    rows = [[*row, 0] for row in output.sequences.tolist()]
    return [decoder.vocabulary.decode(row[: row.index(0)], {}) for row in rows], output.get(
        "sequences_scores"
    )


def both_passes(decoder, motions):
    decoder.for_inference(lambda: [Entry(text, text, "test") for text in TEXTS])
    return decoder.describe(motions), decoder.caption(motions, [None] * len(motions), RETRIEVED)


@pytest.mark.filterwarnings("ignore:Passing `no_repeat_ngram_size`")
@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_both_passes_write_what_generate_does(kind, beams):
    decoder, motions = make(kind, beams)
    described, captioned = both_passes(decoder, motions)
    assert len(set(described)) > 1
    for motion, found, low_level, candidates in zip(motions, RETRIEVED, described, captioned, strict=True):
        assert [low_level] == generated(decoder, motion, [DESCRIBE])[0]
        prompt = [*decoder.prompt(None, [each.caption for each in found]).tokens, CAPTION]
        texts, scores = generated(
            decoder, motion, prompt, num_beams=beams, num_return_sequences=beams, no_repeat_ngram_size=4
        )
        assert [candidate.text for candidate in candidates] == texts
        if beams > 1:
            np.testing.assert_allclose([c.probability for c in candidates], scores.exp(), rtol=1e-4)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_saved_weights_are_all_that_a_decoder_made_from_its_architecture_lacks(kind):
    decoder, motions = make(kind)
    architecture = json.loads(decoder.language_model.config.to_json_string())
    reopened = TextDecoder.from_architecture(architecture, decoder.vocabulary, decoder.config)
    assert weights_of(reopened).keys() == weights_of(decoder).keys()
    reopened.load_state_dict(weights_of(decoder), strict=False)
    reopened.low_level_lengths = decoder.low_level_lengths
    assert reopened.describe(motions) == decoder.describe(motions)


def test_right_drafts_save_steps_and_change_nothing(monkeypatch):
    decoder, motions = make()
    decoder.shortcuts, steps, run = Shortcuts(drafts=False), [], Runner.__call__
    monkeypatch.setattr(Runner, "__call__", lambda *arguments: steps.append(1) or run(*arguments))
    plain, plain_steps = decoder.describe(motions), len(steps)
    decoder.shortcuts = Shortcuts()
    decoder.for_inference(lambda: [Entry(text, text, "test") for text in plain])
    assert decoder.describe(motions) == plain
    assert len(steps) - plain_steps < 0.7 * plain_steps


def test_a_draft_follows_the_longest_known_context_and_stops_before_the_end():
    habits = [Habits([[1, 2, 3, 4, 0]] * 9 + [[5, 2, 6, 0]] * 20)]
    assert drafted((1,), habits, end=0, longest=9) == [(1, 2), (1, 2, 3), (1, 2, 3, 4)]
    assert drafted((1,), habits, end=0, longest=2) == [(1, 2)]
    assert drafted((7,), habits, end=0, longest=9) == []


def test_a_large_decoder_gives_a_clip_the_same_caption_alone_batched_or_after_the_first_pass():
    decoder, motions = make(**WIDE)
    described, captioned = both_passes(decoder, motions)
    for motion, found, low_level, (batched,) in zip(motions, RETRIEVED, described, captioned, strict=True):
        ((alone,),) = decoder.caption([motion], [None], [found])
        assert (alone.text, alone.probability) == (batched.text, pytest.approx(batched.probability, rel=1e-5))
        assert decoder.describe([motion]) == [low_level]


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@torch.inference_mode()
def test_another_decoder_that_takes_over_a_reading_says_the_same_without_the_motion(kind):
    (first, motions), (second, _) = make(kind), make(kind)
    _, expected = both_passes(first, motions)
    first.describe(motions)
    second.for_inference(list)
    blanks = [torch.zeros_like(motion) for motion in motions]
    for motion, blank in zip(motions, blanks, strict=True):
        second.lasting_writer.take_over(blank, first.lasting_writer.hand_over(motion))
    captioned = second.caption(blanks, [None] * len(motions), RETRIEVED)
    for (ours,), (theirs,) in zip(captioned, expected, strict=True):
        assert (ours.text, ours.probability) == (theirs.text, pytest.approx(theirs.probability, rel=1e-4))


def test_a_large_decoder_without_int8_writes_what_generate_does():
    decoder, motions = make(**WIDE)
    decoder.shortcuts = Shortcuts(int8=False)
    assert decoder.describe(motions[:2]) == [generated(decoder, m, [DESCRIBE])[0][0] for m in motions[:2]]


def test_a_decoder_in_training_writes_with_its_latest_weights():
    decoder, motions = make(**WIDE)
    before = decoder.describe(motions)
    torch.nn.init.normal_(decoder.language_model.transformer.h[0].mlp.c_proj.weight)
    assert decoder.describe(motions) != before


def test_a_decoder_whose_weights_diverged_still_answers():
    decoder, motions = make(beams=3)
    torch.nn.init.constant_(decoder.markers.weight, torch.nan)
    described, captioned = both_passes(decoder, motions)
    assert all(described)
    assert all(len(candidates) == 3 for candidates in captioned)


def test_a_shortlist_holds_the_training_words_and_a_clips_own_retrieved_ones(bench, monkeypatch):
    vocabulary = Vocabulary.from_json((bench.folder / "gpt2" / "tokenizer.json").read_text())
    decoder, motions = make(vocabulary=vocabulary)
    monkeypatch.setattr(decoders, "NEVER_REPEATED_TOKENS", 2)  # so that it soon uses every token it may
    decoder.caption_lengths = range(60, 61)
    decoder.for_inference(lambda: [Entry("a person walks", "steps forward", "test")])
    retrieved = [[Retrieved("zqx", 0.5, "test")], []]
    (taught,), (untaught,) = decoder.caption(motions[:1] * 2, [None] * 2, retrieved)
    assert set(taught.text) & set("zqx")
    assert set(untaught.text) <= set("a person walks steps forward")
    assert decoder.caption(motions[:1], [None], [[]])[0][0].text == untaught.text


@torch.no_grad()
def test_the_fast_linear_layers_agree_with_torchs():
    torch.manual_seed(0)
    layer, rows = Linear(512, 512), torch.randn(2, 5, 512)
    expected = rows @ layer.weight.T + layer.bias
    torch.testing.assert_close(layer(rows), expected, atol=1e-5, rtol=0)
    if cpu_has("avx2"):
        torch.testing.assert_close(Int8Linear(layer.weight, layer.bias)(rows), expected, atol=0.03, rtol=0)


@pytest.mark.skipif(not cpu_has("avx2"), reason="int8 is not used on this CPU")
def test_the_largest_int8_products_do_not_overflow():
    sums = Int8Linear(torch.ones(512, 512), torch.zeros(512))(torch.ones(3, 512))
    torch.testing.assert_close(sums, torch.full((3, 512), 512.0))
