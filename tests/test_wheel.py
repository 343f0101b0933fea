import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    "platform/mocaption": "mocaption",
    **{name: f"mocaption/{name}" for name in ("jobs", "serving", "configs")},
}


def test_the_wheel_holds_every_source_file(tmp_path):
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, tmp_path)
    expected = {
        f"{package}/{file.relative_to(tmp_path / folder)}"
        for folder, package in SOURCES.items()
        for file in (tmp_path / folder).rglob("*")
        if file.is_file()
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", tmp_path],
        check=True,
        capture_output=True,
    )
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("mocaption/")} == expected
