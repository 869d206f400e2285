import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from isolation import nothing_leaves_the_machine  # noqa: F401


@contextmanager
def running(*options, token=""):
    """Yield a client of a real `worthasking serve` on a free port of loopback, with its `process` and future `log`."""
    command = [sys.executable, "-c", "from worthasking_cli.main import main; main()", "serve", "--port", "0"]
    environment = os.environ | {"WORTHASKING_TOKEN": token}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        subprocess.Popen([*command, *map(str, options)], env=environment, **streams) as process,
        ThreadPoolExecutor() as pool,
    ):
        try:
            line = process.stdout.readline()
            assert line.startswith("Serving http://127.0.0.1:"), line
            with httpx.Client(base_url=line.split()[1], trust_env=False, timeout=60) as client:
                client.process, client.log = process, pool.submit(process.stdout.read)
                yield client
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def server():
    with running("--max-body-mb", 1) as client:
        yield client


@pytest.fixture
def start_server():
    with ExitStack() as stack:
        yield lambda *options, **token: stack.enter_context(running(*options, **token))
