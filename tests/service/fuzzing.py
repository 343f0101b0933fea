"""schemathesis against a running service."""

import subprocess
import sys
import tempfile


def find_server_errors(service, examples, phases="coverage,fuzzing"):
    """Its report, and whether it passed. It starts from /openapi.json, and is seeded."""
    key = service.http.headers.get("Authorization")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--no-color"]
    command += ["--checks", "not_a_server_error,response_schema_conformance", "--seed", "0"]
    command += ["--max-examples", str(examples), "--phases", phases, "--generation-database", "none"]
    command += ["--suppress-health-check", "all", "--request-timeout", "120"]
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.run(
            [*command, *(["--header", f"Authorization: {key}"] if key else [])],
            capture_output=True,
            text=True,
            cwd=scratch,
        )
