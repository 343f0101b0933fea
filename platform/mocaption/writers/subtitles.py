"""SRT and WebVTT: a cue for each segment."""

import html
import re
from collections.abc import Iterator

from mocaption.results import Result, Segment
from mocaption.writers.formats import printable

# SRT has no escapes. An invisible joiner breaks up what a player would take for a tag, an entity, a
# backslash code or a cue's arrow. Players hide whatever lies in braces, so those become their wide twins.
_SRT_MARKUP = re.compile(r"[<\\]|&(?=\S)|--(?=>)")
_WIDE_BRACES = str.maketrans("{}", "\N{FULLWIDTH LEFT CURLY BRACKET}\N{FULLWIDTH RIGHT CURLY BRACKET}")


def to_srt(result: Result) -> str:
    return "".join(
        f"{number}\n{_stamp(start, ',')} --> {_stamp(end, ',')}\n{_srt_text(segment.caption)}\n\n"
        for number, (start, end, segment) in enumerate(_cues(result), start=1)
    )


def to_vtt(result: Result) -> str:
    """Each word is preceded by its start, which players use to light words in turn."""
    return "WEBVTT\n\n" + "".join(
        f"{_stamp(start)} --> {_stamp(end)}\n{' '.join(_vtt_words(segment, start, end))}\n\n"
        for start, end, segment in _cues(result)
    )


def _cues(result: Result) -> Iterator[tuple[int, int, Segment]]:
    """Each segment that says something, with times in milliseconds. A cue must end after it starts."""
    for segment in result.segments:
        if segment.caption.strip():
            start = _milliseconds(segment.start)
            yield start, max(_milliseconds(segment.end), start + 1), segment


def _srt_text(caption: str) -> str:
    return _SRT_MARKUP.sub("\\g<0>\N{WORD JOINER}", _one_line(caption)).translate(_WIDE_BRACES)


def _vtt_text(text: str) -> str:
    return html.escape(_one_line(text), quote=False)


def _vtt_words(segment: Segment, start: int, end: int) -> Iterator[str]:
    if not segment.words:
        yield _vtt_text(segment.caption)
    latest = start
    for word in segment.words:
        # WebVTT's times must rise strictly inside their cue, so words that start together share one.
        if latest < _milliseconds(word.start) < end:
            latest = _milliseconds(word.start)
            yield f"<{_stamp(latest)}>{_vtt_text(word.word)}"
        else:
            yield _vtt_text(word.word)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _stamp(milliseconds: int, decimal_mark: str = ".") -> str:
    seconds, fraction = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{decimal_mark}{fraction:03d}"
