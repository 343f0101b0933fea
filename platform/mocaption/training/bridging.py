"""Fitting the views of an entry: from everyday words to measured events, and from captions to motion."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mocaption.models.views import Views, nearness, unit
from mocaption.motion.description.event import Event, Side
from mocaption.timing.words import Embed
from mocaption.training.recognition import principal_directions
from mocaption.training.wordings import wordings

WORDING_SIZE, MEANING_SIZE = 128, 96
BRIDGE_NOISE = 0.3
MEASURED_SIDES: tuple[Side, ...] = ("left", "right", "both")

STEPS, BATCH_PAIRS, LEARNING_RATE, TEMPERATURE = 300, 512, 3e-3, 0.1
ALIKE_COSINE = 0.8  # captions this close are not each other's negatives


def fit_views(
    events: list[str], rarity: np.ndarray, codes: np.ndarray, captions: Sequence[str], embed: Embed
) -> Views:
    """Each of the `events` has its `rarity`, and each of the `codes` goes with one caption."""
    pairs = [(phrase, action) for action in ("", *events) for phrase in wordings().get(action, [])]
    pairs += [
        (Event(0, 1, "body", action, side).phrase, action) for action in events for side in MEASURED_SIDES
    ]
    anchors = embed([phrase for phrase, _ in pairs])
    told = np.array([action for _, action in pairs])[:, None] == np.array(events)
    bridge = np.linalg.solve(nearness(anchors, anchors) + BRIDGE_NOISE * np.eye(len(pairs)), told)
    meanings = embed(captions)
    return Views(
        principal_directions(np.vstack([anchors, meanings[: len(anchors)]]), WORDING_SIZE),
        events,
        anchors,
        bridge,
        rarity,
        *_contrasted(meanings, codes),
    )


def _contrasted(meanings: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two affine maps, trained by InfoNCE, under which a caption and its motion's code are close."""
    sides = torch.from_numpy(meanings), torch.from_numpy(codes.astype(np.float32))
    centred = torch.from_numpy(unit(meanings - meanings.mean(axis=0)))
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(0)
        heads = nn.ModuleList(nn.Linear(side.shape[1], MEANING_SIZE) for side in sides)
        optimiser = torch.optim.AdamW(heads.parameters(), LEARNING_RATE, weight_decay=0.5)
        for _ in range(STEPS):
            rows = torch.randperm(len(meanings))[:BATCH_PAIRS]
            texts, motions = (
                functional.normalize(head(side[rows])) for head, side in zip(heads, sides, strict=True)
            )
            alike = (centred[rows] @ centred[rows].T > ALIKE_COSINE).fill_diagonal_(False)
            logits = (motions @ texts.T / TEMPERATURE).masked_fill(alike, -torch.inf)
            optimiser.zero_grad()
            (-(logits.log_softmax(0) + logits.log_softmax(1)).diagonal().mean()).backward()
            optimiser.step()
    caption_head, motion_head = (torch.vstack([h.weight.T, h.bias]).detach().numpy() for h in heads)  # type: ignore[list-item]
    return caption_head, motion_head
