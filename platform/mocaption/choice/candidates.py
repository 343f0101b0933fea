"""From candidates to one caption that reads well and that the measured motion bears out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from mocaption.choice.judge import Judge
from mocaption.choice.leads import Leads
from mocaption.models.vocabulary import Written, tidy
from mocaption.motion.description import Event
from mocaption.text import sides_in
from mocaption.wording.claims import borne_out, is_idle
from mocaption.wording.fluency import neutral, reads_well
from mocaption.wording.truth import Witness

MAIN_EVENTS = 3
SIDE_WORTH = 12.0  # in the points of Judge.worth
SURE = 0.5


def best_ranked(written: Sequence[Written], leads: Leads, events: Sequence[Event], judge: Judge) -> Written:
    if leads.lesson:
        return Written(tidy(leads.lesson), 1.0)
    witness = Witness(events)

    def true(texts: Iterable[str]) -> Iterable[str]:
        return filter(None, map(witness.corrected, (text for text in texts if borne_out(text, events))))

    # Fluency comes last, as cutting a side out can leave a stutter.
    own = filter(reads_well, true(neutral(each.text) for each in written))
    found = filter(reads_well, true(map(tidy, leads.candidates)))
    voted = true(tidy(voter.caption) for voter in leads.voters)
    costs = {text: judge.oddness(text) for text in own}
    costs |= dict.fromkeys([*found, *voted], 0.0)
    if is_idle(events):  # few training clips are idle, so a guess here is nearly always wrong
        costs = {text: cost for text, cost in costs.items() if judge.confidence(text) >= SURE}
    costs |= dict.fromkeys(measured_captions(events), 0.0)
    sided = {text: witness.with_side(text) for text in costs}
    best = max(
        costs, key=lambda text: judge.worth(text) - costs[text] + SIDE_WORTH * bool(sides_in(sided[text]))
    )
    return Written(sided[best], judge.confidence(best))


def acceptable(written: Sequence[Written], events: Sequence[Event]) -> list[Written]:
    """Those that are true, or else what was measured; and of them, those that read well, if any do."""
    witness = Witness(events)
    true = [each._replace(text=text) for each in written if (text := witness.corrected(each.text))]
    plain = [Written(next(iter(measured_captions(events))), 0.0)]
    return [each for each in true if reads_well(each.text)] or true or plain


def measured_captions(events: Sequence[Event]) -> Iterable[str]:
    """The main events as sentences, alone and in pairs. They are true, if stiff."""
    by_weight = sorted(events, key=lambda event: (-event.salience, round(event.start - event.end, 2)))
    main = [replace(event, detail="", count=1) for event in by_weight[:MAIN_EVENTS]]
    yield from (f"a person {event.phrase}" for event in main)
    for first, second in combinations(sorted(main, key=lambda event: event.start), 2):
        if reads_well(pair := f"a person {first.phrase} and {second.phrase}"):
            yield pair
