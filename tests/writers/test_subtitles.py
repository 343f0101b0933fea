import html
import re
import shutil
import subprocess
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.results import Result, Segment, Word
from mocaption.writers import to_srt, to_vtt

PIECES = [
    "<",
    ">",
    "&",
    "-",
    "-->",
    "{",
    "}",
    "\\",
    "\n",
    "\r",
    "\n\n",
    " ",
    "=",
    "b",
    "7",
    "lt;",
    "é",
    "</i>",
]
captions = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def result_of(*segments):
    return Result("take", 9.0, "", 1.0, "", [], list(segments))


def as_seen(text):
    return unicodedata.normalize("NFKC", text).replace("\N{WORD JOINER}", "")


def test_srt_numbers_its_cues_in_the_files_own_time(take):
    result, _ = take("walks on", "kicks", start=3598.5)
    assert to_srt(result) == (
        "1\n00:59:58,500 --> 01:00:01,500\nwalks on\n\n2\n01:00:01,500 --> 01:00:04,500\nkicks\n\n"
    )


def test_vtt_times_each_word(take):
    result, _ = take("walks straight on", start=10)
    assert to_vtt(result) == (
        "WEBVTT\n\n00:00:10.000 --> 00:00:13.000\nwalks <00:00:11.000>straight <00:00:12.000>on\n\n"
    )


def test_a_cue_has_words_and_a_length():
    result = result_of(Segment(0, 1, " ", []), Segment(59.9996, 59.9996, "nods", []))
    assert to_srt(result) == "1\n00:01:00,000 --> 00:01:00,001\nnods\n\n"


@given(st.lists(st.sampled_from([1, 1.0004, 1.5, 2, 2.9996, 3]), min_size=1).map(sorted))
def test_vtt_word_times_rise_strictly_inside_the_cue(starts):
    segment = Segment(1, 3, " ".join("w" * len(starts)), [Word("w", start, start) for start in starts])
    text = to_vtt(result_of(segment))
    times = [1, *map(float, re.findall(r"<00:00:([\d.]+)>", text)), 3]
    assert times == sorted(set(times))
    assert text.count("w") == len(starts)


@given(captions)
def test_any_caption_is_one_srt_cue_with_no_markup(caption):
    _, _, text, blank = to_srt(result_of(Segment(0, 1, caption, []))).splitlines()
    assert not re.search(r"-->|[{}]|<[/\w]|&\w|\\\w", text)
    assert (as_seen(text), blank) == (" ".join(caption.split()), "")


@given(captions, st.booleans())
def test_any_caption_is_one_vtt_cue_with_no_markup(caption, timed):
    words = [Word(word, index / 100, 9) for index, word in enumerate(caption.split())]
    _, _, _, text, _ = to_vtt(result_of(Segment(0, 9, caption, words if timed else []))).splitlines()
    text = re.sub(r"<[\d:.]+>", "", text)
    assert not re.search("[<>]", text)
    assert html.unescape(text) == " ".join(caption.split())


@needs_ffmpeg
@pytest.mark.parametrize(("extension", "writer"), [("srt", to_srt), ("vtt", to_vtt)])
def test_ffmpeg_reads_overlapping_cues_and_finds_only_text(take, markup, tmp_path, extension, writer):
    result, _ = take(markup, "12")
    result = replace(result, segments=[replace(result.segments[0], end=4.5), result.segments[1]])
    path = tmp_path / f"take.{extension}"
    path.write_text(writer(result), encoding="utf-8")
    run = subprocess.run(["ffmpeg", "-v", "warning", "-i", path, "-f", "ass", "-"], capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")
    cues = [line.split(",", 9) for line in run.stdout.decode().splitlines() if line.startswith("Dialogue")]
    assert [cue[1:3] for cue in cues] == [["0:00:00.00", "0:00:04.50"], ["0:00:03.00", "0:00:06.00"]]
    assert [as_seen(re.sub(r"\\([{}])", r"\1", cue[9])) for cue in cues] == [" ".join(markup.split()), "12"]
