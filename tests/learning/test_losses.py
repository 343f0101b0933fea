import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn import functional

from mocaption.models.decoder import CAPTION
from mocaption.training.batches import Triplet
from mocaption.training.objective import Objective, contrastive_loss


def losses_of(bench, preset, *overrides):
    config, model, bank = bench.build(preset, *overrides)
    objective = Objective(model, config.loss)
    (batch,) = objective.batches(bench.examples(config), model, bank, count=1)
    return model, objective(batch)


def reached_by(loss, model):
    model.zero_grad()
    loss.backward(retain_graph=True)
    moved = {name for name, p in model.named_parameters() if p.grad is not None and p.grad.any()}
    return {".".join(name.split(".")[: 2 if "language_model" in name else 1]) for name in moved}


WRITERS = {"motion_encoder", "decoder", "decoder.language_model"}


@pytest.mark.parametrize("preset", ["compact", "kit"])
def test_each_loss_reaches_the_parameters_it_should(bench, preset):
    model, losses = losses_of(bench, preset)
    reached = {name: reached_by(loss, model) for name, loss in losses.items() if name != "total"}
    expected = {
        "low_level": WRITERS,
        "caption": WRITERS,
        "contrastive": {"text_encoder"},
        "alignment": {"aligner"},
    }
    if preset == "compact":
        expected["summary"] = {"motion_encoder", "summary_head"}
    assert reached == expected


@pytest.mark.parametrize(
    ("override", "untouched"),
    [
        ("loss.contrastive=0", "text_encoder"),
        ("model.method=base", "text_encoder"),
        ("model.text_encoder.tuned=none", "text_encoder"),
        ("model.decoder.frozen=true", "decoder.language_model"),
        ("model.motion_encoder.frozen=true", "motion_encoder"),
    ],
)
def test_an_ablation_leaves_its_part_untrained(bench, override, untouched):
    model, losses = losses_of(bench, "kit", override)
    assert reached_by(losses["total"], model) == (WRITERS | {"text_encoder", "aligner"}) - {untouched}


@pytest.mark.parametrize("preset", ["compact", "kit"])
def test_a_packed_row_gives_the_losses_of_separate_passes(bench, preset):
    plain = ["loss.label_smoothing=0", "loss.word_dropout=0", "loss.extra_candidates=0"]
    config, model, bank = bench.build(preset, "model.query=measured", *plain)
    objective, examples, decoder = Objective(model, config.loss), bench.examples(config), model.decoder

    def surprise(example, prompt, answer):
        text = decoder.embed(torch.tensor([*prompt, *answer]))
        inputs = torch.cat([model.motion_encoder([example.patches]), text])
        logits = decoder.language_model(inputs_embeds=inputs[None]).logits[0, -len(answer) - 1 :]
        return functional.cross_entropy(logits, torch.tensor([*answer, decoder.end]), reduction="none")

    first_pass, second_pass = [], []
    for example in examples:
        marker, *description = decoder.low_level_tokens(example.low_level)
        first_pass.append(surprise(example, [marker], description).mean().item())
        (matches,) = bank.search([example.query], config.model.k, [bank.samples[example.sample].group])
        prompt = decoder.prompt(example.query, [match.entry.caption for match in matches])
        answers = [decoder.caption_tokens(caption, prompt.loans) for caption in example.captions]
        second_pass.append(
            torch.cat([surprise(example, [*prompt.tokens, CAPTION], a) for a in answers]).mean().item()
        )

    packed = objective(objective.batches(examples, model, bank, count=1)[0])
    assert packed["low_level"].item() == pytest.approx(np.mean(first_pass), abs=1e-5)
    assert packed["caption"].item() == pytest.approx(np.mean(second_pass), abs=1e-5)


def test_the_hinge_pushes_a_close_negative_away_and_ignores_a_far_one():
    query, close, far = np.array([[1.0, 0.0], [0.8, 0.6], [0.0, 1.0]])

    def loss(negative):
        return contrastive_loss(torch.tensor(query[None]), [Triplet("", query, negative)], margin=0.5).item()

    assert (loss(close), loss(far), loss(None)) == pytest.approx((0.3, 0, 0))


def test_a_generated_query_is_the_decoders_own_text(bench):
    config, model, bank = bench.build("kit")
    examples = bench.examples(config)
    (batch,) = Objective(model, config.loss).batches(examples, model, bank, count=1)
    written = model.decoder.describe(model.motion_encoder.each([example.patches for example in examples]))
    assert sorted(triplet.query for triplet in batch.triplets) == sorted(written)
    assert not set(written) & {example.low_level for example in examples}


def test_the_step_needs_no_ray_deepspeed_or_qdrant():
    blocked = "ray=None, deepspeed=None, qdrant_client=None, qdrant_edge=None"
    code = f"import sys; sys.modules.update({blocked}); import mocaption.training.synchronous"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
