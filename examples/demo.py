"""The whole product: caption with the starter, train on two workers, serve, add text, caption over HTTP.

The motion is synthetic. It shows that the parts work together. It says little of caption quality.
"""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from mocaption.datasets.synthetic import perform, write_dataset

START_SECONDS = 120


def command(*arguments: object) -> list[str]:
    words = [str(argument) for argument in arguments]
    print(f"\n$ mocaption {shlex.join(words)}", flush=True)
    return [sys.executable, "-m", "mocaption.jobs.cli", *words]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_ready(client: httpx.Client, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if client.get("/healthz").is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.5)
    sys.exit("the service did not start")


def caption(client: httpx.Client, file: Path) -> str:
    response = client.post("/v1/captions", files={"file": (file.name, file.read_bytes())}, data={"fps": 20})
    result = response.raise_for_status().json()
    print(f"\nPOST /v1/captions  {file.name}")
    print(f"  measured:  {result['low_level']}")
    print(f"  retrieved: {'; '.join(found['caption'] for found in result['retrieved'])}")
    print(f"  caption:   {result['caption']}", flush=True)
    return result["low_level"]


def main(folder: Path) -> None:
    for action in ("walk", "kick"):
        np.save(folder / f"{action}.npy", perform(action, seed=1000).positions)
    subprocess.run(command("caption", folder / "walk.npy", folder / "kick.npy", "--fps", 20), check=True)

    manifest, model, port = write_dataset(folder / "data", clips=160), folder / "model", free_port()
    training = ["tiny", f"data.path={manifest}", f"output={model}", "train.workers=2", "train.epochs=4"]
    subprocess.run(command("train", *training), check=True)

    with (
        subprocess.Popen(command("serve", "--model", model, "--port", port)) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        try:
            wait_until_ready(client, server)
            caption(client, folder / "walk.npy")
            low_level = caption(client, folder / "kick.npy")
            entries = folder / "football.csv"
            entries.write_text(f'caption,low_level\na person punts a ball,"{low_level}"\n')
            subprocess.run(command("db", "add", entries, "--model", model), check=True)
            caption(client, folder / "kick.npy")
        finally:
            server.terminate()
    if server.returncode:
        sys.exit(f"the service ended with status {server.returncode}")
    print("\nThe service has stopped.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="mocaption-demo-") as scratch:
        os.environ["MOCAPTION_HOME"] = scratch  # leave the user's own database alone
        os.environ.pop("MOCAPTION_DB", None)
        main(Path(scratch))
