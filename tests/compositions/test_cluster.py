import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

import compfeat_core as compfeat
from compfeat_core.compositions import rates
from compfeat_core.compositions.engine import pieces
from compfeat_core.compositions.validation import validate
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.runtime import cluster as connection
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.settings import SOURCE_STAGES
from tests.compositions.making import JOB, assert_identical, blobs, dense_layer, patch_layer, searched
from tests.making import content, folder_of
from tests.read.planted import written

distributed = pytest.importorskip("distributed")


def loopback_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def running():
    with loopback_cluster(2) as started:
        yield started


@pytest.fixture
def layer(monkeypatch):
    monkeypatch.setattr(pieces, "SHARD_POSITIONS", 1500)
    return patch_layer(blobs([(90, 100 + 3 * number) for number in range(20)] + [(600, 90)]))


def test_a_cluster_gives_the_local_result_from_shards_placed_once(running, layer):
    reports = []
    job = Job(scheduler=running.scheduler_address, on_progress=reports.append)
    hierarchy = searched(layer, job, levels=4)
    assert_identical(hierarchy, searched(layer, levels=4))
    assert sum(report.task.startswith("Sending") for report in reports) == len(pieces.shards_of(layer.grid_shapes))
    there, here = validate(hierarchy, layer, job), validate(hierarchy, layer, JOB)
    assert there.scores[-1].tolist() == here.scores[-1].tolist()


def test_a_cluster_counts_dense_activations_too(running):
    layer = dense_layer([(30, 40), (12, 9)])
    assert_identical(searched(layer, Job(scheduler=running.scheduler_address), levels=3), searched(layer, levels=3))


def test_a_cluster_counts_every_alignment(running, layer):
    layer = replace(layer.subset([0, 1]), mixture=replace(layer.mixture, all_alignments=True))
    jobs = Job(scheduler=running.scheduler_address), JOB
    assert_identical(*(searched(layer, job, levels=2) for job in jobs))


def tasks_run(cluster):
    return cluster.scheduler.n_tasks


@pytest.mark.parametrize("source", ["compositions", "arrangements", "ica"])
def test_a_cluster_gives_the_local_features(running, learned, source, monkeypatch):
    monkeypatch.setattr(rates, "PIXELS_PER_PORTION", 6000)
    run = learned.changed(gray_patches=2000, gray_patch_size=6, gray_dimensions=8).compute(SOURCE_STAGES[source])
    before, job = tasks_run(running), Job(scheduler=running.scheduler_address)
    there, here = (compfeat.feature_matrix(run, features_from=source, bands=2, job=each) for each in (job, JOB))
    assert there.features.tolist() == here.features.tolist() and here.features.any()
    assert tasks_run(running) > before + 3


def test_a_cluster_compares_groups_and_parses_pages_as_this_machine_does(running, learned, tmp_path, monkeypatch):
    monkeypatch.setattr(rates, "PIXELS_PER_PORTION", 6000)
    job = Job(scheduler=running.scheduler_address)
    pages = folder_of(tmp_path / "pages", [255 - 255 * written(seed, shape=(90, 200))[0] for seed in range(4)])
    for start, stage in (
        (learned.changed(labels=["a", "b"] * 3).compute(), "differences"),
        (compfeat.learn(pages, "images", kind="typeset", sample_ink=4000, max_entries=100), "vocabulary"),
    ):
        before = tasks_run(running)
        assert content(start.compute(stage, job=job).value(stage)) == content(start.compute(stage).value(stage))
        assert tasks_run(running) > before + 3


def test_a_cluster_restores_as_this_machine_does(running):
    stack, before = np.random.default_rng(0).normal(100, 10, (3, 40, 50)), tasks_run(running)
    (there,) = compfeat.restore(stack, axes="nhw", job=Job(scheduler=running.scheduler_address))
    assert np.array_equal(there.image, compfeat.restore(stack, axes="nhw")[0].image) and there.image.std() < 3
    assert tasks_run(running) >= before + 3


def test_cancelling_stops_a_cluster_search(running, layer):
    job = Job(scheduler=running.scheduler_address, on_partial=lambda _: job.cancel())
    with pytest.raises(Cancelled):
        searched(layer, job)


def test_a_worker_killed_in_the_middle_of_a_level_changes_nothing(running, layer):
    with distributed.Client(running, set_as_default=False) as client:
        client.wait_for_workers(2)
        victims = [psutil.Process(min(client.run(os.getpid).values()))]

    def kill_once(progress):
        if progress.task == "Counting level 3" and progress.done and victims:
            victims.pop().kill()

    hierarchy = searched(layer, Job(scheduler=running.scheduler_address, on_progress=kill_once), levels=4)
    assert not victims
    assert_identical(hierarchy, searched(layer, levels=4))


def test_a_scheduler_that_is_not_there_is_named(layer, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:  # holds a port on which nothing listens
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(CompfeatError, match=f"No Dask scheduler answers at {address}"):
            searched(layer, Job(scheduler=address))


def test_a_malformed_address_is_named(layer):
    with pytest.raises(CompfeatError, match="No Dask scheduler answers at nonsense://"):
        searched(layer, Job(scheduler="nonsense://"))


def test_a_cluster_without_workers_is_given_up(layer, monkeypatch):
    monkeypatch.setattr(connection, "MAX_WORKERLESS_SECONDS", 0.3)
    with loopback_cluster(0) as empty, pytest.raises(CompfeatError, match="has no workers"):
        searched(layer, Job(scheduler=empty.scheduler_address))


def test_a_scheduler_that_goes_away_is_reported(layer, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.5)
    with loopback_cluster(0) as doomed:

        def close_it(progress):
            if progress.task.startswith("Waiting"):
                doomed.close()

        with pytest.raises(CompfeatError, match="was lost"):
            searched(layer, Job(scheduler=doomed.scheduler_address, on_progress=close_it))


@pytest.fixture(scope="module")
def scheduler_process():
    """A scheduler in a process of its own, and its address."""
    script = (
        "import distributed, sys\n"
        "cluster = distributed.LocalCluster(n_workers=0, host='127.0.0.1', dashboard_address='127.0.0.1:0',"
        " scheduler_kwargs={'dashboard': False}, silence_logs=50)\n"
        "print(cluster.scheduler_address, flush=True)\n"
        "sys.stdin.read()"
    )
    with psutil.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process, process.stdout.readline().decode().strip()
        process.kill()


@pytest.mark.parametrize(
    ("moment", "message"),
    [("Connecting", "No Dask scheduler answers"), ("Waiting for the cluster's", "has not answered")],
)
def test_a_frozen_scheduler_is_given_up(layer, monkeypatch, scheduler_process, moment, message):
    process, address = scheduler_process
    tasks = []

    def freeze(progress):
        tasks.append(progress.task)
        if progress.task.startswith(moment):
            process.suspend()
            for name, seconds in {"CONNECT_SECONDS": 0.5, "MAX_SILENT_SECONDS": 1, "QUIET_SECONDS": 0.2}.items():
                monkeypatch.setattr(connection, name, seconds)

    try:
        with pytest.raises(CompfeatError, match=message):
            searched(layer, Job(scheduler=address, on_progress=freeze))
    finally:
        process.resume()
    assert moment == "Connecting" or tasks[-1] == "Waiting for the cluster to answer"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ("import distributed; distributed.__version__ = '2025.0'", "has Dask 2025.0, and this computer has"),
        (f"import {connection.__name__} as c; c.core_fingerprint = lambda: 'other'", "has Compfeat build other, and"),
        (f"import sys; sys.modules['{connection.__name__}'] = None", "lacks this version of Compfeat"),
    ],
    ids=["dask", "compfeat", "none"],
)
@pytest.mark.parametrize("role", ["scheduler", "worker"])
def test_a_machine_with_other_software_is_named(layer, running, scheduler_process, role, spoil, message):
    mend = (
        f"import sys, importlib, distributed; distributed.__version__ = {distributed.__version__!r}\n"
        f"sys.modules.pop({connection.__name__!r}, None); importlib.import_module({connection.__name__!r})"
    )
    address = scheduler_process[1] if role == "scheduler" else running.scheduler_address
    with distributed.Client(address, set_as_default=False) as client:
        there = client.run_on_scheduler if role == "scheduler" else client.run
        there(lambda: exec(spoil, {}))
        try:
            with pytest.raises(CompfeatError, match=f"The Dask {role} at tcp://127.0.0.1:.* {message}"):
                searched(layer, Job(scheduler=address))
        finally:
            there(lambda: exec(mend, {}))


def test_a_tls_address_asks_for_certificates(layer, running, tmp_path):
    import dask

    job = Job(scheduler=running.scheduler_address.replace("tcp", "tls"))
    with pytest.raises(CompfeatError, match=r"needs certificates.*distributed\.comm\.tls"):
        searched(layer, job)
    absent = {f"distributed.comm.tls.{name}": str(tmp_path / "absent.pem") for name in ("ca-file", "client.cert")}
    with dask.config.set(absent), pytest.raises(CompfeatError, match="cannot load the certificates"):
        searched(layer, job)


def test_without_dask_the_extra_is_named(layer, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(CompfeatError, match=r"compfeat\[cluster\]"):
        searched(layer, Job(scheduler="nonsense://"))
