"""A graceful stop of a real uvicorn, with a request that ends during the drain."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.outside import PROJECT
from tests.support.served import eventually, free_port, request

APP = """
import asyncio, os, pathlib, sys
import uvicorn
from fastapi import FastAPI
from monitor.client import Client, sender

# So that rows leave only by a flush.
sender._PAUSE_SECONDS = 3600
client = Client(os.environ["MONITOR_URL"], exit_timeout=60)
app, hooked = FastAPI(), FastAPI(lifespan=client.lifespan)

@app.get("/now")
@hooked.get("/now")
def now():
    client.predict("now", 0.5)

@app.get("/held")
@hooked.get("/held")
async def held():
    pathlib.Path("held").touch()
    while not pathlib.Path("released").exists():
        await asyncio.sleep(0.01)
    client.predict("held", 0.5)

if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]))
"""
PRELOADED = "-m gunicorn --no-control-socket --preload -k uvicorn.workers.UvicornWorker"


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("-m uvicorn app:app --port {port}", -signal.SIGTERM),
        ("-m uvicorn app:app --port {port} --workers 2 --timeout-worker-healthcheck 60", 0),
        ("-m uvicorn app:app --port {port} --reload", 0),
        ("app.py {port}", -signal.SIGTERM),
        (PRELOADED + " --bind 127.0.0.1:{port} app:hooked", 0),
    ],
    ids=["command", "workers", "reload", "run", "lifespan"],
)
def test_no_row_is_lost_and_the_exit_status_is_the_usual_one(fake, tmp_path, command, status):
    (tmp_path / "app.py").write_text(APP)
    port, log = free_port(), tmp_path / "log"

    def get(path):
        with suppress(OSError):
            return request(f"http://127.0.0.1:{port}{path}").status

    with log.open("w") as output, ThreadPoolExecutor(1) as user:
        server = subprocess.Popen(
            [sys.executable, *command.format(port=port).split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(PROJECT), "MONITOR_URL": fake.url},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            assert eventually(lambda: get("/now")) == 200
            held = user.submit(get, "/held")
            eventually((tmp_path / "held").exists)
            server.terminate()
            eventually(lambda: "Waiting for connections to close" in log.read_text())
            (tmp_path / "released").touch()
            assert (held.result(), server.wait(60)) == (200, status)
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
    assert sorted(fake.column("id")) == ["held", "now"]
    assert "Traceback" not in log.read_text()
