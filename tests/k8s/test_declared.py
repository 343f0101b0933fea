"""The RayService's Serve config, parsed by Ray and then run."""

import os

import httpx
from ray.serve.schema import ServeDeploySchema

from cluster.rig import until
from k8s import declared
from mocaption.config import build
from mocaption.datasets.synthetic import perform
from mocaption.serving.config import ServingConfig
from mocaption.stages import NAMES
from readers.bodies import npy
from service.load import Load, right_answers
from service.running import Service

READER, WRITER = "reader-0123456789", "writer-0123456789"


def test_ray_accepts_the_config_and_the_pods_can_hold_it():
    gateway, model = ServeDeploySchema(**declared.CONFIG).applications
    build(ServingConfig, gateway.args)
    stages = list(map(build(ServingConfig, {"stages": model.args["stages"]}).stage, ["read", *NAMES]))
    (ingress,) = gateway.deployments
    (pods,) = declared.MANIFEST["spec"]["rayClusterConfig"]["workerGroupSpecs"]
    cpus = int(pods["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"])

    def needed(bound):
        gateways = ingress.ray_actor_options.num_cpus * ingress.autoscaling_config[bound]
        return gateways + sum(stage.cpus * getattr(stage, bound) for stage in stages)

    assert needed("min_replicas") <= pods["minReplicas"] * cpus == declared.CPUS
    assert needed("min_replicas") + needed("max_replicas") <= pods["maxReplicas"] * cpus  # during a swap


def test_the_config_serves_those_with_a_key_and_outlives_a_gateway(tiny_model, tmp_path):
    uploads = {"walk.npy": npy(perform("walk", seconds=3).positions)}
    config = declared.write_config(tmp_path / "config.json", tmp_path / "db", first=tiny_model)
    environment = os.environ | declared.pod_environment(READER, WRITER)
    with (
        Service(config, command=declared.COMMAND, environment=environment, key=WRITER) as service,
        httpx.Client(base_url=service.url, trust_env=False) as stranger,
    ):
        answer = service.post("walk.npy", uploads["walk.npy"]).json()

        assert {stranger.get(path).status_code for path in ("/-/routes", "/metrics", "/v1/entries")} == {401}
        assert stranger.get("/-/healthz").text == "success"
        assert stranger.get("/healthz").json() == {"status": "ok"}

        body = {"entries": [{"caption": "a person semaphores", "low_level": answer["low_level"]}]}
        refused = stranger.post("/v1/entries", json=body, headers={"Authorization": f"Bearer {READER}"})
        assert refused.status_code == 403
        until(lambda: len(service.replicas()["gateway"]) == 2)
        assert service.http.post("/v1/entries", json=body).is_success
        answers = [service.post("walk.npy", uploads["walk.npy"]).json() for _ in range(6)]
        assert {each["retrieved"][0]["caption"] for each in answers} == {"a person semaphores"}

        right = right_answers(tiny_model, tmp_path / "db", uploads)
        with Load(service, uploads, {"right": right}, clients=8) as load:
            load.wait_for(lambda: load.verdicts["right"] > 8)
            service.replicas()["gateway"][0].kill()
            so_far = load.verdicts["right"]
            load.wait_for(lambda: load.verdicts["right"] > so_far + 16)
        assert not load.wrong
