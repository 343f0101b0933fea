"""A motion of any length as Work for the stages, and the finished Work as its Result. Free of torch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from mocaption.config import Method, ModelConfig
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.description import Event, find_events
from mocaption.motion.description.wording import narrate
from mocaption.motion.features import features, patches
from mocaption.motion.signature import signature
from mocaption.results import SCORE_DECIMALS, Detail, Result, Segment, Word
from mocaption.stages import Stages, Work
from mocaption.timing import cut_take, merge_alike
from mocaption.timing.phrases import split_phrases
from mocaption.timing.words import TIME_DECIMALS

LONGEST_ACTION_SECONDS = 12.0
LONGEST_UNCUT_SECONDS = 20.0  # a longer take is cut into actions, unless a detail is asked for
LONGEST_READ_WHOLE_SECONDS = 75.0  # a longer take's summary is put together from its actions
SUMMARY_ACTIONS = 3
MAX_TEXT_CHARACTERS = 20_000
STILL = "a person stays still"


@dataclass(frozen=True)
class Take:
    id: str
    detail: Detail
    whole: Work
    pieces: list[Work]  # the actions of a take that was cut
    measured: list[Segment]  # what needs no model: its stillness, or what its limbs do

    @property
    def works(self) -> list[Work]:
        return [self.whole, *self.pieces]


def plan(
    id: str, motion: Motion, config: ModelConfig, detail: Detail | None = None, timed: bool = True
) -> Take:
    """The only step that can refuse a motion. It takes one at a time, so a bad one never fails a batch."""
    detail = Detail(detail or (Detail.ACTIONS if motion.duration > LONGEST_UNCUT_SECONDS else Detail.SUMMARY))
    timed = timed and config.times_words
    too_long = motion.duration > LONGEST_READ_WHOLE_SECONDS
    cuts = cut_take(motion, LONGEST_ACTION_SECONDS) if too_long or detail is Detail.ACTIONS else []
    if [cut.still for cut in cuts] == [False]:
        cuts, detail = [], Detail.SUMMARY

    whole = _work(
        motion, config, timed and detail is Detail.SUMMARY and not too_long, "" if too_long else None
    )
    pieces = [_work(motion.cut(cut.start, cut.end), config, timed) for cut in cuts if not cut.still]
    if detail is Detail.LIMBS:
        return Take(id, detail, whole, pieces, [_limb_segment(event) for event in find_events(motion)])
    return Take(id, detail, whole, pieces, [_even(STILL, cut.start, cut.end) for cut in cuts if cut.still])


def plan_alignment(id: str, motion: Motion, config: ModelConfig, text: str) -> Take:
    """A take whose caption is given, so that only its words' times are to be found."""
    if not config.times_words:
        raise MocaptionError("this model was trained with model.aligner=null, so it cannot time words")
    if not text.split() or len(text) > MAX_TEXT_CHARACTERS:
        raise MocaptionError(f"the text to align must have from 1 to {MAX_TEXT_CHARACTERS:,} characters")
    return Take(id, Detail.SUMMARY, _work(motion, config, timed=True, caption=" ".join(text.split())), [], [])


def finish(plans: Sequence[Take], stages: Stages) -> list[Result]:
    """Run every take's Work through the stages together, in this process."""
    finished = iter(stages.run([work for take in plans for work in take.works]))
    return [assemble(take, list(islice(finished, len(take.works)))) for take in plans]


def assemble(take: Take, finished: Sequence[Work]) -> Result:
    """`finished` is `take.works` after the stages."""
    whole, *pieces = finished
    stillness = [] if take.detail is Detail.LIMBS else take.measured
    actions = merge_alike(sorted([*map(_segment, pieces), *stillness], key=lambda segment: segment.start))
    summary, confidence = _segment(whole), whole.confidence
    if take.whole.caption == "":
        summary = _summary(summary, actions)
        durations = [piece.end - piece.start for piece in pieces]
        confidence = (
            float(np.average([piece.confidence for piece in pieces], weights=durations)) if pieces else 1.0
        )
    return Result(
        id=take.id,
        duration=round(whole.end - whole.start, TIME_DECIMALS),
        caption=summary.caption,
        confidence=round(confidence, SCORE_DECIMALS),
        low_level=str(whole.low_level),
        retrieved=list(whole.retrieved),
        segments={Detail.SUMMARY: [summary], Detail.ACTIONS: actions, Detail.LIMBS: take.measured}[
            take.detail
        ],
    )


def _work(motion: Motion, config: ModelConfig, timed: bool, caption: str | None = None) -> Work:
    settings = config.features
    frames = features(motion, settings.fps, settings.fingers)
    events = [] if config.writes_query and caption is None else find_events(motion)
    recognised = config.method is Method.ranked and caption is None
    return Work(
        start=round(motion.start, TIME_DECIMALS),
        end=round(motion.end, TIME_DECIMALS),
        motion=signature(motion)
        if recognised
        else patches(frames, settings.patch_frames, settings.max_patches),
        frames=frames if timed else None,
        events=tuple(events),
        low_level=narrate(events) if events else None,
        caption=caption,
    )


def _segment(work: Work) -> Segment:
    return Segment(work.start, work.end, str(work.caption), list(work.words))


def _limb_segment(event: Event) -> Segment:
    return _even(event.phrase, event.start, event.end)


def _even(text: str, start: float, end: float) -> Segment:
    """Measured text holds throughout its span, so its words share that evenly."""
    words = text.split()
    times = np.linspace(start, end, len(words) + 1).round(TIME_DECIMALS).tolist()
    return Segment(times[0], times[-1], text, list(map(Word, words, times, times[1:])))


def _summary(whole: Segment, actions: Sequence[Segment]) -> Segment:
    """The actions that take the most time, in order, each timed where it lasts longest."""
    seconds: Counter[str] = Counter()
    longest: dict[str, Segment] = {}
    for action in sorted(actions, key=lambda action: action.end - action.start):
        seconds[action.caption] += round((action.end - action.start) * 1000)
        longest[action.caption] = action
    if len(seconds) > 1:
        del seconds[STILL]
    main = sorted(
        (longest[caption] for caption, _ in seconds.most_common(SUMMARY_ACTIONS)), key=lambda s: s.start
    )

    text, words = main[0].caption.split(), list(main[0].words)
    for action in main[1:]:
        subject = next((phrase.first for phrase in split_phrases(action.caption)), 0)
        text += ["then", *action.caption.split()[subject:]]
        if words:
            words += [Word("then", action.start, action.start), *action.words[subject:]]
    return replace(whole, caption=" ".join(text), words=words)
