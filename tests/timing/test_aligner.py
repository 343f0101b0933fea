import zlib

import numpy as np
import pytest
import torch

from mocaption.config import AlignerConfig, FeatureConfig
from mocaption.datasets.synthetic import captions, perform
from mocaption.models.aligner import Aligner
from mocaption.motion.description import describe, find_events
from mocaption.motion.features import features
from mocaption.timing import align
from mocaption.timing.splicing import splice
from mocaption.training.alignment import PhraseTable, alignment_loss
from mocaption.training.alignment_examples import make_timing_example
from mocaption.training.corpus import Sample

FEATURES = FeatureConfig()
DIMENSION = 64


def embed(texts):
    def vector(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=DIMENSION)

    sums = np.array([sum(map(vector, text.split() or [""])) for text in texts], dtype=np.float32)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("joints"), []
    for seed, action in enumerate(["walk", "run", "wave", "jump", "turn", "squat", "stand"] * 2):
        motion, file = perform(action, seed=seed), str(folder / f"{seed}.npy")
        np.save(file, motion.positions)
        made.append(Sample(file, file, motion.fps, "train", file, captions(action), describe(motion), True))
    return made


@pytest.fixture(scope="module")
def examples(samples):
    random = np.random.default_rng(0)
    measured = [(sample.motion(), sample.captions, find_events(sample.motion())) for sample in samples]
    return [make_timing_example(*own, partner, FEATURES, random) for partner in samples for own in measured]


def new_aligner(examples):
    torch.manual_seed(0)
    aligner = Aligner(AlignerConfig(width=32, layers=3), FEATURES, DIMENSION)
    frames = np.concatenate([example.frames for example in examples])
    aligner.set_statistics(frames.mean(axis=0), np.maximum(frames.std(axis=0), 0.02))
    return aligner


@pytest.fixture(scope="module")
def trained(samples, examples):
    aligner, table, random = new_aligner(examples), PhraseTable(samples, embed), np.random.default_rng(0)
    optimiser = torch.optim.Adam(aligner.parameters(), 4e-3)
    for _ in range(150):
        optimiser.zero_grad()
        chosen = random.choice(len(examples), 8)
        alignment_loss(aligner, table.batch([examples[index] for index in chosen])).backward()
        optimiser.step()
    return aligner.eval()


def timed(aligner, motions, texts):
    frames = [features(motion, FEATURES.fps) for motion in motions]
    return align(frames, texts, [(motion.start, motion.end) for motion in motions], aligner, embed)


def test_training_recovers_the_seams_of_a_new_splice(trained):
    parts = [("run", 2), ("wave", 7), ("walk", 3)]
    motion = splice([perform(action, seconds=seconds, seed=99) for action, seconds in parts], 0.3)
    (words,) = timed(trained, [motion], ["a person runs, then waves, then walks"])
    assert [word.end for word in words if word.word == "then"] == pytest.approx([2, 9], abs=0.4)


def test_training_finds_a_turn_that_has_no_seam(trained):
    motion = perform("turn", seconds=10, seed=99).cut(2, 10)  # it turns from 4 s to 6 s
    (words,) = timed(trained, [motion], ["a person walks, then turns left, then walks"])
    assert [word.end for word in words if word.word == "then"] == pytest.approx([4, 6], abs=0.8)


def test_a_clip_is_timed_alike_alone_and_in_a_batch(trained):
    motions, texts = [perform("jump"), perform("turn", seconds=9)], ["stands and jumps", "walks, turns left"]
    alone = [timed(trained, [motion], [text])[0] for motion, text in zip(motions, texts, strict=True)]
    assert timed(trained, motions, texts) == alone


def test_the_update_does_not_depend_on_how_a_batch_is_shared_out(samples, examples):
    table = PhraseTable(samples, embed)

    def gradient(*parts):
        aligner = new_aligner(examples)
        (sum(alignment_loss(aligner, table.batch(part)) for part in parts) / len(parts)).backward()
        return torch.cat([parameter.grad.flatten() for parameter in aligner.parameters()])

    whole = gradient(examples[:8])
    assert whole.norm() > 0
    torch.testing.assert_close(gradient(examples[0:8:2], examples[1:8:2]), whole, atol=1e-5, rtol=1e-3)


def test_a_caption_is_placed_on_its_own_side_of_the_seam(examples):
    example = examples[2]  # a wave, with a walk as its partner
    sides = {
        verb: {
            bool(frame < example.seam)
            for phrase, place in zip(example.phrases, example.places, strict=True)
            for frame in np.flatnonzero(place)
            if phrase.startswith(verb)
        }
        for verb in ("waves", "walks")
    }
    assert sorted(map(list, sides.values())) == [[False], [True]]


@pytest.mark.parametrize("autocast", [False, True])
def test_the_shortest_clip_gives_every_weight_a_finite_gradient(samples, examples, autocast):
    motion, random = perform("walk").cut(0, 0.1), np.random.default_rng(0)
    example = make_timing_example(motion, ["walks, runs, sits, stops"], [], samples[0], FEATURES, random)
    aligner = new_aligner(examples)
    with torch.autocast("cpu", enabled=autocast):
        loss = alignment_loss(aligner, PhraseTable(samples, embed).batch([example, examples[0]]))
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in aligner.parameters())
