import gzip
import json
import shlex
import shutil
import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path

import jsonpatch
import jsonschema
import pytest
import yaml

from mocaption.config import load_config

ROOT = Path(__file__).parents[2]
OVERLAYS = sorted((ROOT / "k8s/overlays").iterdir())


def load(file):
    return json.loads(json.dumps(yaml.safe_load(file.read_text())))  # so that aliases share nothing


def render(folder):
    """A kustomization's objects by kind, with its patches applied. Names and images are left as they are."""
    kustomization, objects = load(folder / "kustomization.yaml"), {}
    for resource in (folder / name for name in kustomization["resources"]):
        objects |= render(resource) if resource.is_dir() else {load(resource)["kind"]: load(resource)}
    for patch in kustomization.get("patches", []):
        jsonpatch.apply_patch(objects[patch["target"]["kind"]], load(folder / patch["path"]), in_place=True)
    return objects


def strict(schema):
    """An API server refuses a field that the schema lacks. JSON Schema must be told to."""
    if isinstance(schema, dict):
        for child in (*schema.get("properties", {}).values(), schema.get("items")):
            strict(child)
        if "properties" in schema:
            schema.setdefault("additionalProperties", False)
    return schema


def lasting_pods(objects):
    cluster = objects["RayJob"]["spec"]["rayClusterSpec"]
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"], objects["StatefulSet"]["spec"]]
    return [group["template"]["spec"] for group in groups]


@pytest.fixture(params=OVERLAYS, ids=lambda folder: folder.name)
def overlay(request):
    return request.param


@pytest.fixture(scope="module")
def rayjob_schema(real_data):
    crd = yaml.load(gzip.decompress((real_data / "kuberay/rayjobs.yaml.gz").read_bytes()), yaml.CSafeLoader)
    (current,) = [each for each in crd["spec"]["versions"] if each["name"] == "v1"]
    return strict(current["schema"]["openAPIV3Schema"])


def test_kuberay_accepts_the_job_and_would_refuse_a_misspelt_one(overlay, rayjob_schema):
    job, validator = render(overlay)["RayJob"], jsonschema.Draft4Validator(rayjob_schema)
    validator.validate(job)
    job["spec"]["rayClusterSpec"]["workerGroupSpecs"][0]["template"]["spec"]["containers"][0]["imag"] = "x"
    assert not validator.is_valid(job)


def test_qdrants_pod_is_a_valid_pod(overlay, rayjob_schema):
    pod_schema = rayjob_schema["properties"]["spec"]["properties"]["submitterPodTemplate"]
    jsonschema.Draft4Validator(pod_schema).validate(render(overlay)["StatefulSet"]["spec"]["template"])


def test_the_entry_point_parses_and_fills_the_workers_exactly(overlay):
    job = render(overlay)["RayJob"]["spec"]
    program, command, preset, *overrides = shlex.split(job["entrypoint"])
    config = load_config(preset, overrides)
    assert (program, command, config.address) == ("mocaption", "train", "auto")
    assert config.output.startswith("s3://")

    (group,) = job["rayClusterSpec"]["workerGroupSpecs"]
    limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert group["replicas"] * (int(limits["cpu"]) // config.train.cpus_per_worker) == config.train.workers
    assert group["replicas"] * int(limits.get("nvidia.com/gpu", 0)) == config.train.workers * config.train.gpu


def test_pods_are_unprivileged_limited_and_probed(overlay):
    objects = render(overlay)
    for pod in [*lasting_pods(objects), objects["RayJob"]["spec"]["submitterPodTemplate"]["spec"]]:
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["allowPrivilegeEscalation"] is False
        assert container["resources"]["limits"].keys() >= {"cpu", "memory"}
    for pod in lasting_pods(objects):
        assert pod["containers"][0].keys() >= {"readinessProbe", "livenessProbe"}


def test_ray_and_qdrant_need_keys_that_come_from_secrets(overlay):
    objects = render(overlay)
    assert objects["RayJob"]["spec"]["rayClusterSpec"]["authOptions"]["mode"] == "token"
    for pod in lasting_pods(objects):
        (key,) = [
            variable for variable in pod["containers"][0]["env"] if variable["name"].endswith("API_KEY")
        ]
        assert key["valueFrom"] == {"secretKeyRef": {"name": "mocaption-qdrant", "key": "api-key"}}


def test_versions_follow_the_package(overlay):
    declared = render(overlay)["RayJob"]["spec"]["rayClusterSpec"]["rayVersion"]
    assert declared.split(".")[:2] == version("ray").split(".")[:2]
    assert load(overlay / "kustomization.yaml")["images"][0]["newTag"] == version("mocaption")


def test_the_image_is_built_from_every_source_folder():
    lines = [line.split() for line in (ROOT / "k8s/Dockerfile").read_text().splitlines()]
    copied = {name for line in lines if line[:1] == ["COPY"] and "--" not in line[1] for name in line[1:-1]}
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    assert copied >= {Path(folder).parts[0] for folder in folders.values()}
    assert all((ROOT / name).exists() for name in copied)
    assert {f"!{name}" for name in copied} <= set((ROOT / "k8s/Dockerfile.dockerignore").read_text().split())


@pytest.mark.skipif(not shutil.which("kustomize"), reason="kustomize is not installed")
def test_kustomize_builds_what_these_tests_check(overlay):
    built = subprocess.run(["kustomize", "build", overlay], capture_output=True, text=True, check=True).stdout
    objects = yaml.safe_load_all(built.replace("registry.example.com/", ""))
    expected = {kind: each["spec"] for kind, each in render(overlay).items()}
    assert {each["kind"]: each["spec"] for each in objects} == expected
