"""The RayService's Serve config on a Ray of this machine, applied as KubeRay applies it.

    python declared.py FILE [--address HOST:PORT] --port N

FILE holds a config, and is applied again whenever it changes.
"""

import argparse
import copy
import json
import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from mocaption.jobs.cluster import connect
from mocaption.jobs.serve import RAY_SETTINGS

MANIFEST = yaml.safe_load((Path(__file__).parents[2] / "k8s/serve/rayservice.yaml").read_text())
CONFIG = yaml.safe_load(MANIFEST["spec"]["serveConfigV2"])
COMMAND = (sys.executable, __file__)
CPUS = 8  # as in the pods that the manifest starts with


def pod_environment(read_key, write_key):
    """The pods' own variables, with values for those that come from secrets."""
    (container,) = MANIFEST["spec"]["rayClusterConfig"]["headGroupSpec"]["template"]["spec"]["containers"]
    secrets = {"mocaption-read": read_key, "mocaption-write": write_key, "mocaption-qdrant": ""}
    return {
        each["name"]: each.get("value") or secrets[each["valueFrom"]["secretKeyRef"]["name"]]
        for each in container["env"]
    }


def write_config(file, db, **models):
    """The manifest's, with these models by name. A folder stands in for the Qdrant server."""
    gateway, template = copy.deepcopy(CONFIG["applications"])
    applications = [
        template | {"name": f"model-{name}", "args": template["args"] | {"model": str(model), "db": str(db)}}
        for name, model in models.items()
    ]
    staged = file.with_suffix(".partial")
    staged.write_text(json.dumps(CONFIG | {"applications": [gateway, *applications]}))
    return staged.replace(file)


def running(rig):
    """The names of a cluster's applications, once all of them run."""
    applications = rig.api("serve/applications/")["applications"]
    return all(each["status"] == "RUNNING" for each in applications.values()) and set(applications)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("--address")
    parser.add_argument("--port", type=int)
    given = parser.parse_args()
    os.environ.update(RAY_SETTINGS)
    with connect(given.address, CPUS), suppress(KeyboardInterrupt), ExitStack() as stack:
        from ray import serve
        from ray.serve.context import _get_global_client
        from ray.serve.schema import ServeDeploySchema

        # Nodes of one machine can't each have a proxy on the port.
        serve.start("HeadOnly", CONFIG["http_options"] | {"host": "127.0.0.1", "port": given.port})
        if given.address:
            stack.callback(serve.shutdown)
        applied = None
        while True:
            if (config := json.loads(given.file.read_text())) != applied:
                _get_global_client().deploy_apps(ServeDeploySchema(**config))
                applied = config
            for name, application in serve.status().applications.items():
                assert application.status != "DEPLOY_FAILED", (name, application)
            time.sleep(1)


if __name__ == "__main__":
    main()
