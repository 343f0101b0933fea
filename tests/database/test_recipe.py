"""The paper's recipe: an LLM expands the captions, a model trains on that, and its database then grows."""

import json
from dataclasses import replace

from typer.testing import CliRunner

from commands import rows
from humanml3d_layout import write_layout
from mocaption.datasets import read_dataset
from mocaption.jobs import importing
from mocaption.jobs.cli import app
from mocaption.jobs.cluster import connect


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def test_an_expanded_manifest_elsewhere_has_the_same_clips(web, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "clips.csv").write_text(
        "motion,caption,low_level,start,units\n"
        "a.bvh,kicks left,,1.5,cm\na.bvh,kicks,,1.5,cm\nb.bvh,bows,the trunk bends,,\nc.bvh,hops left,,,\n"
    )
    web.answer = lambda request: request.completion("the right leg swings")
    llm = ("--llm", "any", "--llm-url", web.url)
    result = run("db", "expand", tmp_path / "set/clips.csv", "--output", tmp_path / "new/clips.jsonl", *llm)
    assert result.stdout == "expanded: 1, given: 1, measured: 1, rejected: 0\n"
    kick, bow, hop = read_dataset(str(tmp_path / "set/clips.csv")).clips
    expected = [replace(kick, low_level="the right leg swings"), bow, hop]
    assert read_dataset(str(tmp_path / "new/clips.jsonl")).clips == expected


def test_a_humanml3d_folder_becomes_a_manifest_of_the_same_motions(web, synthetic, tmp_path):
    clips = read_dataset(str(synthetic)).clips[:2]
    write_layout(tmp_path / "set", [(*clip.read().values(), clip.captions, "train") for clip in clips])
    web.answer = lambda request: request.completion("the legs step")
    arguments = ["db", "expand", tmp_path / "set", "--output", tmp_path / "set/llm.jsonl", "--llm", "any"]
    CliRunner().invoke(app, [*map(str, arguments), "--llm-url", web.url])
    before, after = (read_dataset(str(tmp_path / name)).clips for name in ("set", "set/llm.jsonl"))
    assert after == [replace(clip, low_level="the legs step", lemmas=()) for clip in before]
    assert rows((tmp_path / "set/llm.jsonl").read_text())[0]["motion"].startswith("new_joints/")


def test_expand_train_import_on_ray_and_caption(web, bench, tmp_path, monkeypatch):
    manifest, model = tmp_path / "clips.jsonl", tmp_path / "model"
    web.answer = lambda request: request.completion(f"the limbs move as {request.caption}")
    run("db", "expand", bench.manifest, "--output", manifest, "--llm", "any", "--llm-url", web.url)
    clips = [clip for clip in rows(manifest.read_text()) if clip["split"] == "train"][:4]
    manifest.write_text("".join(json.dumps(clip) + "\n" for clip in clips))
    (tmp_path / "more.txt").write_text("".join(f"a person jumps {n} times\n" for n in range(6)))
    monkeypatch.setattr(importing, "LARGE", 5)
    monkeypatch.setattr(importing, "PART", 6)

    settings = [f"data.path={manifest}", f"output={model}", "model.query=generated", "train.epochs=1"]
    settings += ["train.passes_per_epoch=1", f"model.text_encoder.pretrained={bench.folder}/sentences"]
    with connect(None):
        run("train", "tiny", *settings)
        added = run("db", "add", tmp_path / "more.txt", "--model", model)
    assert (added.stdout, "6/6" in added.stderr) == ("added: 6, duplicates: 0, rejected: 0\n", True)

    stored = rows(run("db", "export", "--source", "training", "--model", model).stdout)
    assert all(entry["low_level"].startswith("the limbs move as") for entry in stored)
    [result] = rows(
        run(
            "caption",
            clips[0]["motion"],
            "--fps",
            20,
            "--skeleton",
            "smpl22",
            "--model",
            model,
            "--format",
            "jsonl",
        ).stdout
    )
    assert result["retrieved"]
