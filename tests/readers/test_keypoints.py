import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mocaption.errors import MocaptionError
from mocaption.motion.readers import read_upload
from readers.bodies import performer, read, table, wide_csv

WALK = performer()
TRUTH = WALK.positions().round(6)
NAMES = WALK.names
HEADER = [f"{joint}_{axis}" for joint in NAMES for axis in "xyz"]
FLAT = TRUTH.reshape(len(TRUTH), -1)
FRAMES = TRUTH.tolist()


def assert_is_the_walk(motion):
    assert motion.fps == pytest.approx(30, abs=0.02)
    assert_allclose(motion.positions, TRUTH, atol=1e-4)


@pytest.mark.parametrize(
    "column",
    [
        "{joint}.{AXIS}",
        "{joint}{AXIS}",
        "{axis}_{joint}",
        "{joint} {AXIS} (M)",
        "{joint}_position_{axis}",
        "{axis}{index}",
        "landmark_{index}_{axis}",
    ],
)
def test_columns_may_be_spelled_many_ways(column):
    assert_is_the_walk(read("a.csv", wide_csv(WALK, column)))


@pytest.mark.parametrize(
    "text",
    [
        wide_csv(WALK, separator=";").replace(".", ","),
        "\ufeffTrial 3\n# exported today\n" + wide_csv(WALK, separator="\t") + "\t\t\n",
        wide_csv(WALK).replace("-", "\N{MINUS SIGN}").upper(),
        table(
            ["timestamp_ms", *HEADER],
            [[1_700_000_000_000 + round(at * 1000 / 30), *row] for at, row in enumerate(FLAT)],
        ),
        table(
            ["Frame", "fps", "remarks", *HEADER],
            [[at + 1, 30, "fine", *row] for at, row in enumerate(FLAT)][::-1],
        ),
        table(
            ["time", "joint", "x", "y", "z"],
            [[at / 30, name, *TRUTH[at, joint]] for joint, name in enumerate(NAMES) for at in range(60)],
        ),
    ],
    ids=["decimal comma", "titles", "typographic", "milliseconds", "newest first", "a row a joint"],
)
def test_tables_as_people_save_them(text):
    assert_is_the_walk(read("a.csv", text))


@pytest.mark.parametrize(
    "document",
    [
        {"fps": 30, "joint_names": NAMES, "frames": FRAMES},
        {"fps": 30, "joints": NAMES, "positions": FLAT.tolist()},
        {"meta": {"fps": 30}, "keypoints": FRAMES},
        {"fps": 30, "joints": {name: TRUTH[:, joint].tolist() for joint, name in enumerate(NAMES)}},
        {"fps": 30, "frames": [dict(zip(NAMES, frame, strict=True)) for frame in FRAMES]},
        [{"time": at / 30, **dict(zip(HEADER, row, strict=True))} for at, row in enumerate(FLAT)],
        [
            {
                "t": at / 30,
                "landmarks": [
                    {"name": name, "x": x, "y": y, "z": z, "visibility": 1}
                    for name, (x, y, z) in zip(NAMES, frame, strict=True)
                ],
            }
            for at, frame in enumerate(FRAMES)
        ],
    ],
)
def test_json_as_estimators_export_it(document):
    assert_is_the_walk(read("a.json", json.dumps(document)))
    if isinstance(document, list):
        assert_is_the_walk(read("a.jsonl", "\n".join(map(json.dumps, document))))


def test_frames_without_a_row_keep_their_time():
    rows = [[at, *row] for at, row in enumerate(FLAT) if at not in (20, 21)]
    assert_allclose(read("a.csv", table(["frame", *HEADER], rows), fps=30).positions, TRUTH, atol=0.03)


def test_an_uneven_clock_is_evened_out():
    fine = performer(2, 120).positions().reshape(240, -1)
    kept = [*range(0, 120, 4), *range(120, 240, 3)]
    motion = read("a.csv", table(["time", *HEADER], [[at / 120, *fine[at]] for at in kept]))
    true_frames = np.rint(np.arange(len(motion)) / motion.fps * 120).astype(int)
    assert_allclose(motion.positions.reshape(len(motion), -1), fine[true_frames], atol=0.03)


def test_a_joint_is_the_same_however_a_row_spells_it():
    rows = [
        [at, name.upper() if at % 2 else name, *TRUTH[at, joint]]
        for at in range(60)
        for joint, name in enumerate(NAMES)
    ]
    assert_is_the_walk(read("a.csv", table(["frame", "joint", "x", "y", "z"], rows), fps=30))


def test_each_person_is_a_motion():
    rows = [[at, person, *(row + person)] for at, row in enumerate(FLAT) for person in (0, 1)]
    text = table(["frame", "person_id", "fps", *HEADER], [[*row[:2], 30, *row[2:]] for row in rows])
    first, second = read_upload("a.csv", text.encode())
    assert (first.name, second.name) == ("0", "1")
    assert_allclose(second.positions, TRUTH + 1, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            wide_csv(WALK).replace("0.92", "0.92 m", 1),
            "line 2: 'pelvis_y' is '0.92 m', which is not a number",
        ),
        (wide_csv(WALK) + "Total" + ",1" * 66, "line 62: 'time' is 'Total'"),
        (wide_csv(WALK) + wide_csv(WALK).splitlines()[5], "repeats the frame or time"),
        (wide_csv(WALK).replace("_z", "_score"), "2D keypoints"),
        (wide_csv(WALK).replace("left_knee_z", "remarks"), "no left_knee"),
        (table(HEADER, FLAT), "no frame rate; give one with --fps"),
        (table(["time", *HEADER], [[at, *row] for at, row in enumerate(FLAT)]), "--fps"),
        ("name,age\nAnn,3\n", "no header row with joint columns"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_ambiguous_is_refused_with_its_cause(text, cause):
    with pytest.raises(MocaptionError, match=cause):
        read("a.csv", text)
