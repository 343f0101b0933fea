"""How a `ranked` model chooses: the candidate that is expected to agree best with what people would write.

The recogniser expects terms. For those that it has seldom or never met, the entries that tell of the
measured events vote instead, which is how text alone teaches a new action.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mocaption.models.recogniser import Recogniser, weighted_runs
from mocaption.motion.description.event import Event, Salience
from mocaption.results import Retrieved
from mocaption.wording.terms import ACTION, LENGTH, LONGEST_RUN, actions_in, terms_of

# Worth is in points of CIDEr.
RUN_WORTH = 1000 / LONGEST_RUN
WORD_WORTH, USUAL_WORDS = 3.0, 14  # without it the shortest caption wins too often, as it risks least
ACTION_WORTH = 120.0
WORTH_NAMING = 0.33  # an action that is expected less than this costs points
UNFOUNDED_COST = 10.0  # of a word that is not expected at all
FOUNDED = 0.1
UNFOUNDED_THING_COST, FOUNDED_THING = 60.0, 0.2
ODD_RUN_COST = 5.0  # of three words in a row that the training captions hardly have
MEASURED_BELIEF = 0.1  # added for an action that the describer measured

VOTE_STRENGTH = 4.4
VOTE_SCORE_SCALE = 0.05  # an entry's share falls by a factor of e for each this much that it trails the best
FAMILIAR_RECORDINGS = 8  # with this many that use a term, the voters keep a quarter of their say on it
SURE_DAMPING = 0.7  # the part of their say that they lose when the recogniser is sure of an action


class Judge:
    """For one motion."""

    def __init__(
        self, recogniser: Recogniser, code: np.ndarray, voters: Sequence[Retrieved], events: Sequence[Event]
    ) -> None:
        self._recogniser, self._expected = recogniser, recogniser.expectations(code)
        clear = (event.phrase for event in events if event.salience > Salience.MINOR)
        self._measured = {ACTION + action for phrase in clear for action in actions_in(phrase)}
        likely = (recogniser.terms[column] for column in np.flatnonzero(self._expected > FOUNDED))
        self._likely = {term: self._of(term, self._expected) for term in likely if term.startswith(ACTION)}
        self._votes = self._count(voters)

    def worth(self, caption: str) -> float:
        terms, recogniser = terms_of(caption), self._recogniser
        runs = weighted_runs(terms, recogniser.columns, recogniser.rarity)
        agreement = sum(weight * float(self._expected[column]) for column, weight in runs.items())
        return (
            RUN_WORTH * agreement * max(self._of(f"{LENGTH}{terms.length}", self._expected), 0)
            + WORD_WORTH * min(terms.length, USUAL_WORDS)
            + ACTION_WORTH * sum(self._belief(action) - WORTH_NAMING for action in sorted(terms.actions))
            - UNFOUNDED_COST * self._doubt(terms.details, FOUNDED)
            - UNFOUNDED_THING_COST * self._doubt(terms.things, FOUNDED_THING)
        )

    def oddness(self, caption: str) -> float:
        """What a caption costs if the decoder wrote it: where it strays from known runs, it often errs."""
        return ODD_RUN_COST * sum(run not in self._recogniser.columns for run in terms_of(caption).runs[2])

    def confidence(self, caption: str) -> float:
        """The F1 that its actions are expected to reach against those that people would name."""
        recogniser, named = self._recogniser, sorted(terms_of(caption).actions)

        def chance(action: str) -> float:
            recognised = np.interp(self._of(action, self._expected), *recogniser.calibration)
            return float(recognised + (1 - recognised) * self._votes.get(action, 0) / 2)

        missed = sum(expected for action, expected in self._likely.items() if action not in named)
        right = sum(map(chance, named))
        return 2 * right / (right + len(named) + missed) if named else 0.0

    def _count(self, voters: Sequence[Retrieved]) -> dict[str, float]:
        votes: dict[str, float] = defaultdict(float)
        best = max((voter.score for voter in voters), default=0.0)
        shares = np.exp([(voter.score - best) / VOTE_SCORE_SCALE for voter in voters])
        say = 1 - SURE_DAMPING * min(max(self._likely.values(), default=0), 1)
        for voter, share in zip(voters, shares / shares.sum(), strict=True):
            terms, listed = terms_of(voter.caption), {ACTION + name for name in actions_in(voter.caption)}
            for term in terms.actions | terms.details:
                # Many entries name a listed action, but any other word rests on one, which must match well.
                match = best if term in listed else voter.score**5
                known = self._of(term, self._recogniser.recordings) / FAMILIAR_RECORDINGS
                votes[term] += say * match * float(share) / (1 + known) ** 2
        return votes

    def _doubt(self, terms: frozenset[str], founded: float) -> float:
        return sum(min(max(1 - self._belief(term) / founded, 0), 1) for term in sorted(terms))

    def _belief(self, term: str) -> float:
        measured = MEASURED_BELIEF * (term in self._measured)
        return self._of(term, self._expected) + measured + VOTE_STRENGTH * self._votes.get(term, 0)

    def _of(self, term: str, values: np.ndarray) -> float:
        column = self._recogniser.columns.get(term)
        return 0.0 if column is None else float(values[column])
