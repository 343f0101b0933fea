"""Running the service on this machine until it is told to stop."""

import logging
import signal
import socket
from contextlib import suppress

from mocaption.errors import MocaptionError
from mocaption.pipeline import Captioner

from .cluster import connect

HOST = "127.0.0.1"
APPLICATION = "mocaption"

log = logging.getLogger("mocaption")


def serve_until_stopped(model: str | None, db: str | None, port: int) -> None:
    _check_free(port)
    captioner = Captioner.load(model, db)  # a wrong model or database is refused before Ray starts
    with connect(None), suppress(KeyboardInterrupt):
        from ray import serve

        from mocaption.serving.application import build
        from mocaption.serving.owner import SharedDatabase

        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        log.info("starting the stages")
        database = SharedDatabase.of(captioner.database)
        serve.start(http_options={"host": HOST, "port": port})
        try:
            serve.run(build(captioner.model, database), name=APPLICATION)
        except RuntimeError as error:
            raise MocaptionError(
                f"the service did not start: {str(error).strip().splitlines()[-1]}"
            ) from error
        log.info("serving on http://%s:%d; Ctrl-C stops it", HOST, port)
        try:
            signal.pause()
        finally:
            serve.delete(APPLICATION)  # lets requests in flight finish


def _check_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise MocaptionError(
            f"cannot listen on port {port}: {error.strerror}; choose another with --port"
        ) from error
