import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
# As in docs/architecture.md, from the top.
LAYERS = [
    *("jobs", "serving", "pipeline", "takes", "stages", "writers", "inputs", "choice", "training"),
    *("evaluation", "models", "database", "datasets", "wording", "timing", "motion"),
    *("results", "config", "pretrained", "threads", "tables", "text", "storage", "errors"),
]


def layers_imported_by(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("mocaption"):
            yield from node.module.split(".")[1:2] or (alias.name for alias in node.names)


def test_imports_run_one_way():
    upward = []
    for rank, layer in enumerate(LAYERS):
        place = ROOT / layer if layer in ("jobs", "serving") else ROOT / "platform/mocaption" / layer
        files = list(place.rglob("*.py")) or [place.with_suffix(".py")]
        upward += [(f, used) for f in files for used in layers_imported_by(f) if LAYERS.index(used) < rank]
    assert upward == []
