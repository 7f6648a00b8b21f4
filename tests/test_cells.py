import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from roomprint.benchmark.cells import Cell, run_cells
from roomprint.core.errors import RoomprintError
from tests.scenes import small_home

ROOT = Path(__file__).parent.parent


def noisy_mean(reads, seed, pause=0.0):
    time.sleep(pause)
    return {"mean": reads.dbm.mean() + np.random.default_rng(seed).normal()}


def moment(**settings):
    return time.time_ns()


def threads():
    from threadpoolctl import threadpool_info

    return [pool["num_threads"] for pool in threadpool_info()]


def refuse():
    raise RoomprintError("no good")


def die():
    os._exit(1)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stored(store):
    return list(store.glob("[!.]*.json"))


def test_only_the_very_same_work_is_reused(tmp_path):
    def run(reads, rate=1):
        return run_cells([Cell(moment, reads=reads, options={"rate": rate})], tmp_path)[0]

    reads = small_home()
    first = run(reads)
    assert run(small_home()) == first
    louder, relabelled = reads.dbm.copy(), reads.room.copy()
    louder[-1] += 1
    relabelled[100] = "C9"
    others = [run(replace(reads, dbm=louder)), run(replace(reads, room=relabelled)), run(reads, rate=2)]
    assert min(others) > first


def test_a_damaged_cell_runs_again(tmp_path):
    first = run_cells([Cell(moment)], tmp_path)
    stored(tmp_path)[0].write_text("{")
    assert run_cells([Cell(moment)], tmp_path) > first


def test_a_cell_gets_one_thread(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    assert set(run_cells([Cell(threads)], tmp_path)[0]) == {1}


@pytest.mark.parametrize(("function", "message"), [(refuse, "no good"), (die, "fewer --jobs")])
def test_a_failure_keeps_finished_cells(tmp_path, function, message):
    with pytest.raises(RoomprintError, match=message):
        run_cells([Cell(moment), Cell(function)], tmp_path, jobs=1)
    assert len(stored(tmp_path)) == 1


UNGUARDED_SCRIPT = """
import logging, time
from roomprint.benchmark.cells import Cell, run_cells
logging.basicConfig(level="INFO")
def square(number):
    time.sleep(0.2)
    return number * number
print(run_cells([Cell(square, number=n) for n in range(8)], "store", jobs=2))
"""


@pytest.mark.skipif(os.name != "posix", reason="kills a process group")
def test_a_plain_script_resumes_after_a_kill_and_notices_new_code(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED_SCRIPT)
    with subprocess.Popen([sys.executable, script], cwd=tmp_path, start_new_session=True) as first:
        wait_until(lambda: stored(tmp_path / "store"))
        os.killpg(first.pid, signal.SIGKILL)
    kept = len(stored(tmp_path / "store"))
    second = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert kept < 8 and f"Reusing {kept} of 8" in second.stderr
    assert json.loads(second.stdout) == [n * n for n in range(8)]
    script.write_text(UNGUARDED_SCRIPT.replace("number * number", "-number").replace("0.2", "0"))
    assert json.loads(subprocess.check_output([sys.executable, script], cwd=tmp_path))[3] == -3


BUSY_SCRIPT = """
import os
from roomprint.benchmark.cells import Cell, run_cells

def spin():
    print(os.getpid(), flush=True)
    while True:
        pass

run_cells([Cell(spin)], "store")
"""


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_busy_worker_ends_with_its_parent(tmp_path, name):
    (script := tmp_path / "script.py").write_text(BUSY_SCRIPT)
    with subprocess.Popen([sys.executable, script], cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        parent.send_signal(signal.Signals[name])
        try:
            assert parent.communicate(timeout=60)[0] == b""  # the pipe closes once the worker has gone too
        except subprocess.TimeoutExpired:
            os.kill(worker, signal.SIGKILL)
            raise


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    reads = small_home()
    cells = [Cell(noisy_mean, reads=reads, seed=seed, pause=0.2) for seed in range(12)]
    with ExitStack() as running:

        def start(name, *args):
            (tmp_path / name).mkdir()
            command = [sys.executable, "-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0"]
            environment = os.environ | {"PYTHONPATH": str(ROOT)}
            process = running.enter_context(subprocess.Popen(command, cwd=tmp_path / name, env=environment))
            running.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        workers = [start(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in "ab"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        done_at_kill = []

        def kill_midway():
            wait_until(lambda: len(stored(tmp_path / "remote")) >= 3)
            workers[0].kill()
            done_at_kill.append(len(stored(tmp_path / "remote")))

        Thread(target=kill_midway, daemon=True).start()
        remote = run_cells(cells, tmp_path / "remote", scheduler=address)
        monkeypatch.setattr("roomprint.benchmark.cluster.source_digest", lambda: "of other code")
        with pytest.raises(RoomprintError, match="another version"):
            run_cells([Cell(moment)], tmp_path / "other", scheduler=address)
    assert done_at_kill[0] < len(cells)
    assert remote == run_cells(cells, tmp_path / "local")
