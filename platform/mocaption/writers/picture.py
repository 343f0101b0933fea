"""The frozen-in-time picture: each phrase's poses along its path, over its words in the same colour."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from mocaption.motion import Motion
from mocaption.motion.body import standardised
from mocaption.motion.skeleton import BODY_JOINTS, INDEX, PARENTS
from mocaption.results import Result
from mocaption.writers.formats import clock
from mocaption.writers.phrases import COLOURS, Phrase, find_phrases
from mocaption.writers.sheet import Sheet, tint
from mocaption.writers.tableau import Tableau, stage

_MAX_PHRASES = 15

_WIDTH, _MARGIN, _GUTTER = 1800, 70, 70
_CONTENT = _WIDTH - 2 * _MARGIN
_PIXELS_A_METRE = (120, 240)  # rows are filled at the least, then enlarged up to the most
_MIN_COLUMN = 330
_CAPTION_SIZE, _NOTE_SIZE = 30, 21
_INK, _MUTED, _TRACK = "#1b2230", "#6a7383", "#eceff3"

_BONES = np.array([(PARENTS[joint], joint) for joint in range(1, len(BODY_JOINTS))])
_IS_LEFT = np.array([name.startswith("left") for name in BODY_JOINTS[1:]])


def draw(result: Result, motion: Motion) -> bytes:
    phrases = [phrase for segment in find_phrases(result) for phrase in segment]
    phrases = phrases or [Phrase(motion.start, motion.end, [], COLOURS[0])]
    # Coloured afresh, so that neighbours in the picture differ when the phrases between them are left out.
    shown = [replace(each, colour=colour) for each, colour in zip(_spread_over_time(phrases), cycle(COLOURS))]
    body = standardised(motion)
    rows = list(_rows([stage(phrase, body) for phrase in shown]))
    scale = min(_largest_scale(row) for row in rows)

    sheet = Sheet(_WIDTH)
    note = f"{len(shown)} of {len(phrases)} phrases shown" if len(shown) < len(phrases) else ""
    top = _draw_heading(sheet, result, note)
    for row in rows:
        top = _draw_row(sheet, row, top, scale)
    return sheet.png(math.ceil(_draw_timeline(sheet, shown, motion, top)))


def _spread_over_time(phrases: list[Phrase]) -> list[Phrase]:
    """From each run of phrases, the longest of those whose words aren't in the picture yet."""
    shown: list[Phrase] = []
    for run in np.array_split(np.arange(len(phrases)), min(len(phrases), _MAX_PHRASES)):
        said = {phrase.text for phrase in shown}
        candidates = (phrases[index] for index in run)
        shown.append(max(candidates, key=lambda each: (each.text not in said, each.end - each.start)))
    return shown


def _column(tableau: Tableau, scale: float) -> float:
    return max(tableau.extent[0] * scale, _MIN_COLUMN)


def _row_width(row: list[Tableau], scale: float) -> float:
    return sum(_column(tableau, scale) + _GUTTER for tableau in row) - _GUTTER


def _rows(tableaux: list[Tableau]) -> Iterator[list[Tableau]]:
    row: list[Tableau] = []
    for tableau in tableaux:
        if row and _row_width([*row, tableau], _PIXELS_A_METRE[0]) > _CONTENT:
            yield row
            row = []
        row.append(tableau)
    yield row


def _largest_scale(row: list[Tableau]) -> int:
    return next(scale for scale in range(_PIXELS_A_METRE[1], 0, -1) if _row_width(row, scale) <= _CONTENT)


def _draw_heading(sheet: Sheet, result: Result, note: str) -> float:
    top = _draw_text(sheet, result.id, _MARGIN, 36, _CONTENT, _NOTE_SIZE, _MUTED, max_lines=2)
    if [segment.caption for segment in result.segments] != [result.caption]:
        top = _draw_text(sheet, result.caption, _MARGIN, top + 6, _CONTENT, _CAPTION_SIZE, _INK, max_lines=3)
    return _draw_text(sheet, note, _MARGIN, top + 6, _CONTENT, _NOTE_SIZE, _MUTED, max_lines=1) + 30


def _draw_row(sheet: Sheet, row: list[Tableau], top: float, scale: float) -> float:
    extents = np.array([tableau.extent for tableau in row])
    floor = top + (extents[:, 2].max() + 0.12) * scale
    text_top = floor + (0.12 - extents[:, 1].min()) * scale + 8
    spare = (_CONTENT - _row_width(row, scale)) / len(row)
    left, bottom = float(_MARGIN), text_top
    for tableau in row:
        width, phrase = _column(tableau, scale) + spare, tableau.phrase
        _draw_tableau(
            sheet, tableau, np.array([left + (width - tableau.extent[0] * scale) / 2, floor]), scale
        )
        sheet.lines([[(left, text_top), (left + width, text_top)]], tint(phrase.colour, 0.35), 3)
        below = _draw_text(sheet, phrase.text, left, text_top + 16, width, _CAPTION_SIZE, phrase.colour, 6)
        times = f"{clock(phrase.start)} \N{EN DASH} {clock(phrase.end)}"
        bottom = max(bottom, _draw_text(sheet, times, left, below, width, _NOTE_SIZE, _MUTED, max_lines=1))
        left += width + _GUTTER
    return bottom + 40


def _draw_tableau(sheet: Sheet, tableau: Tableau, origin: np.ndarray, scale: float) -> None:
    """Poses darken as time passes, and the body's left side is the paler."""
    colour, to_pixels = tableau.phrase.colour, np.array([scale, -scale])
    for shadow in tableau.shadows:
        sheet.ellipse(origin + shadow * to_pixels, 0.5 * scale, 0.14 * scale, tint(colour, 0.08))
    if tableau.path is not None:
        sheet.lines([origin + tableau.path * to_pixels], tint(colour, 0.4), 0.018 * scale)
    strengths = np.linspace(1, 0.5, len(tableau.poses))[::-1]
    for pose, strength in zip(origin + tableau.poses * to_pixels, strengths, strict=True):
        for bones, side in ((_BONES[_IS_LEFT], 0.6), (_BONES[~_IS_LEFT], 1)):
            sheet.lines(pose[bones], tint(colour, strength * side), 0.048 * scale)
        head, neck = pose[INDEX["head"]], pose[INDEX["neck"]]
        sheet.ellipse(head + (head - neck) / 4, 0.18 * scale, 0.2 * scale, tint(colour, strength))


def _draw_timeline(sheet: Sheet, phrases: list[Phrase], motion: Motion, top: float) -> float:
    """Each phrase's place in the take. Phrases that overlap take a lane each."""
    lane_ends: list[float] = []
    for phrase in phrases:
        lane = next((n for n, end in enumerate(lane_ends) if end <= phrase.start + 0.01), len(lane_ends))
        y = top + 16 * lane
        if lane == len(lane_ends):
            lane_ends.append(phrase.end)
            sheet.lines([[(_MARGIN, y), (_WIDTH - _MARGIN, y)]], _TRACK, 12, rounded=False)
        lane_ends[lane] = phrase.end
        left, right = (
            np.interp([phrase.start, phrase.end], [motion.start, motion.end], [0, _CONTENT]) + _MARGIN
        )
        sheet.lines([[(left, y), (max(right, left + 2), y)]], phrase.colour, 12, rounded=False)
    baseline, end = top + 16 * len(lane_ends) + _NOTE_SIZE, clock(motion.end)
    sheet.text(_MARGIN, baseline, clock(motion.start), _NOTE_SIZE, _MUTED)
    sheet.text(_WIDTH - _MARGIN - sheet.measure(end, _NOTE_SIZE), baseline, end, _NOTE_SIZE, _MUTED)
    return baseline + 40


def _draw_text(
    sheet: Sheet, text: str, left: float, top: float, width: float, size: int, colour: str, max_lines: int
) -> float:
    """Centred in the width. Returns where the text ends."""
    for line in sheet.wrap(text, size, width, max_lines):
        sheet.text(left + (width - sheet.measure(line, size)) / 2, top + size, line, size, colour)
        top += 1.35 * size
    return top
