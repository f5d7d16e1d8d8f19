"""Tasks give the same outcomes in a spare process, and run here when there is none to be had."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from latentree.runtime.spares import pool
from latentree.runtime.threads import Workers
from latentree.search import warm_up
from latentree.search.context import Context
from latentree.search.nominal import search_nominal
from latentree.search.settings import Settings
from tests.runtime import spare_tasks
from tests.runtime.spare_tasks import PATIENCE
from tests.runtime.test_threads import until
from tests.search.tables import chain, simulated


def dismiss_all():
    for own in list(pool._living):
        own.dismiss()
    until(lambda: not pool._living)


@pytest.fixture(autouse=True)
def no_spares():
    dismiss_all()
    yield
    dismiss_all()


@pytest.fixture
def workers():
    pool.start_spares(1, os.getpid)
    until(lambda: pool._ready)
    return Workers(2)


def here():
    return "here"


def test_a_spare_serves_one_fit_after_another_whatever_it_prints(workers):
    first = workers.spares.run(spare_tasks.chatter, here)
    pool.start_spares(1, os.getpid)
    assert first == Workers(2).spares.run(spare_tasks.chatter, here) != os.getpid()
    assert isinstance(first, int) and len(pool._living) == 1


@pytest.mark.parametrize("task", [spare_tasks.fail, spare_tasks.die])
def test_a_task_that_ends_its_spare_runs_here(workers, task):
    assert workers.spares.run(task, here) == "here"
    until(lambda: not pool._living)
    assert workers.spares.run(spare_tasks.chatter, here) == "here"


def test_a_spare_of_another_release_gets_no_task(monkeypatch):
    monkeypatch.setattr(pool, "release", lambda: "another")
    pool.start_spares(1, os.getpid)
    until(lambda: not pool._living)
    assert Workers(2).spares.run(spare_tasks.chatter, here) == "here"


def test_a_stop_reaches_the_task_which_still_replies(workers, tmp_path):
    task = partial(spare_tasks.wait_for_stop, tmp_path / "began")
    with ThreadPoolExecutor() as threads:
        running = threads.submit(workers.spares.run, task, here)
        until((tmp_path / "began").exists)
        workers.halt("Ctrl-C")
        assert running.result(PATIENCE) == "stopped"


def test_a_spare_ends_with_its_parent_and_never_runs_its_script(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import os, pathlib, threading, time\n"
        "from functools import partial\n"
        "from latentree.runtime.spares import pool\n"
        "from tests.runtime.spare_tasks import wait_for_stop\n"
        "began = pathlib.Path(__file__).with_name('began')\n"
        "with began.with_name('runs').open('a') as file: file.write('run')\n"
        "pool.start_spares(1, os.getpid)\n"
        "while not pool._ready: time.sleep(0.01)\n"
        "job = partial(wait_for_stop, began), int\n"
        "threading.Thread(target=pool.Spares().run, args=job).start()\n"
        "while not began.exists(): time.sleep(0.01)\n"
        "os._exit(0)\n"
    )
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, script], env=settings, check=True, timeout=PATIENCE)
    until((tmp_path / "stopped").exists)
    assert (tmp_path / "runs").read_text() == "run"


def test_a_wide_search_ends_at_the_same_tree_with_a_spare(monkeypatch):
    rows = simulated(chain(14), 600)[1].rows
    settings = Settings(group_columns=8, whole_columns=10)
    alone = search_nominal(Context(rows, 0, Workers(), settings), None)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    warm_up.spares_ahead(10**6, 100, 2)
    until(lambda: pool._ready)
    ask, replies = pool._Spare.ask, []
    monkeypatch.setattr(pool._Spare, "ask", lambda *own: replies.append(ask(*own)) or replies[-1])
    shared = search_nominal(Context(rows, 0, Workers(2), settings), None)
    assert {type(own).__name__ for own in replies} == {"list", "_Outcome"}  # islands and regions
    assert shared.fit.score == alone.fit.score and shared.steps == alone.steps


def test_small_tables_one_thread_or_one_allowed_core_start_no_process(monkeypatch):
    warm_up.spares_ahead(500, 100, 8)
    warm_up.spares_ahead(10**6, 40, 8)
    warm_up.spares_ahead(10**6, 1_000, 1)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    warm_up.spares_ahead(10**6, 1_000, 64)
    assert not pool._living


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_neither_uses_a_spare_nor_keeps_it_alive(workers):
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply(spare_tasks.ready_spares) == 0
        assert isinstance(workers.spares.run(spare_tasks.chatter, here), int)
        dismiss_all()
