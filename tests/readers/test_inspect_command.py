import json

import typer
from typer.testing import CliRunner

from mocaption.jobs.cli.inspect import inspect
from readers import bodies

WALK = bodies.performer()
app = typer.Typer()
app.command()(inspect)


def test_it_shows_what_was_decided(tmp_path):
    (tmp_path / "a.bvh").write_text(bodies.bvh(WALK.converted(100, "z")))
    result = CliRunner().invoke(app, [str(tmp_path / "a.bvh")])
    assert result.exit_code == 0
    for fact in ("60 at 30 fps", "cm (0.01 m)", "z, right-handed", "left_knee       left_knee"):
        assert fact in result.stdout


def test_it_takes_the_overrides_and_goes_on_after_a_failure(tmp_path):
    (tmp_path / "a.npy").write_bytes(bodies.npy(WALK.positions()))
    (tmp_path / "map.json").write_text('{"head": 12}')
    flags = ["--fps", "25", "--skeleton", "smpl", "--units", "cm", "--joint-map", str(tmp_path / "map.json")]
    result = CliRunner().invoke(app, ["missing.bvh", str(tmp_path / "a.npy"), "--format", "jsonl", *flags])
    failure, report = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, failure["error"]) == (1, "missing.bvh: no such file")
    assert (report["fps"], report["units"], report["joint_map"]["head"]) == (25, "cm", "12")
