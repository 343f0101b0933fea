import gzip
import json
import shlex
import shutil
import subprocess
import tomllib
from functools import cache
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


def ray_object(objects):
    return objects.get("RayJob") or objects["RayService"]


def ray_cluster(objects):
    spec = ray_object(objects)["spec"]
    return spec.get("rayClusterSpec") or spec["rayClusterConfig"]


def lasting_pods(objects):
    cluster = ray_cluster(objects)
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"], objects["StatefulSet"]["spec"]]
    return [group["template"]["spec"] for group in groups]


@pytest.fixture(params=OVERLAYS, ids=lambda folder: folder.name)
def overlay(request):
    return request.param


@cache
def kuberay_schema(data, kind):
    crd = yaml.load(
        gzip.decompress((data / f"kuberay/{kind.lower()}s.yaml.gz").read_bytes()), yaml.CSafeLoader
    )
    (current,) = [each for each in crd["spec"]["versions"] if each["name"] == "v1"]
    return strict(current["schema"]["openAPIV3Schema"])


def test_kuberay_accepts_the_object_and_would_refuse_a_misspelt_one(overlay, real_data):
    objects = render(overlay)
    validator = jsonschema.Draft4Validator(kuberay_schema(real_data, ray_object(objects)["kind"]))
    validator.validate(ray_object(objects))
    ray_cluster(objects)["workerGroupSpecs"][0]["template"]["spec"]["containers"][0]["imag"] = "x"
    assert not validator.is_valid(ray_object(objects))


def test_qdrants_pod_is_a_valid_pod(overlay, real_data):
    pod_schema = kuberay_schema(real_data, "RayJob")["properties"]["spec"]["properties"][
        "submitterPodTemplate"
    ]
    jsonschema.Draft4Validator(pod_schema).validate(render(overlay)["StatefulSet"]["spec"]["template"])


def test_the_service_scales_its_pods_and_uses_the_qdrant_beside_it():
    objects = render(ROOT / "k8s/overlays/serve")
    assert ray_cluster(objects)["enableInTreeAutoscaling"]
    *_, model = yaml.safe_load(objects["RayService"]["spec"]["serveConfigV2"])["applications"]
    qdrant = objects["Service"]
    assert model["args"]["db"] == f"http://{qdrant['metadata']['name']}:{qdrant['spec']['ports'][0]['port']}"


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_the_entry_point_parses_and_fills_the_workers_exactly(name):
    job = render(ROOT / "k8s/overlays" / name)["RayJob"]["spec"]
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
    submitters = [objects["RayJob"]["spec"]["submitterPodTemplate"]["spec"]] if "RayJob" in objects else []
    for pod in [*lasting_pods(objects), *submitters]:
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["allowPrivilegeEscalation"] is False
        assert container["resources"]["limits"].keys() >= {"cpu", "memory"}
    for pod in lasting_pods(objects):
        assert pod["containers"][0].keys() >= {"readinessProbe", "livenessProbe"}


def test_ray_and_qdrant_need_keys_that_come_from_secrets(overlay):
    objects = render(overlay)
    assert ray_cluster(objects)["authOptions"]["mode"] == "token"
    for pod in lasting_pods(objects):
        (key,) = [
            variable for variable in pod["containers"][0]["env"] if variable["name"].endswith("API_KEY")
        ]
        assert key["valueFrom"] == {"secretKeyRef": {"name": "mocaption-qdrant", "key": "api-key"}}


def test_versions_follow_the_package(overlay):
    declared = ray_cluster(render(overlay))["rayVersion"]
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
