"""A real Dask cluster: two worker processes on loopback, started and stopped here."""

import os
import re
import socket
from pathlib import Path
from unittest.mock import Mock

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

import gedt_lab as gl
from gedt_lab.cli import main

DATA = gl.simulate("xor-2", 100, 100, 12, random_state=0)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    gl.GEDTClassifier().fit(DATA.X, DATA.y)  # so that the workers find the kernels compiled
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=100,
    )
    with cluster, Client(cluster) as client:
        yield client


def run_on_cluster(function, *arguments, **options):
    with joblib.parallel_config(backend="dask"):
        return function(*arguments, **options)


def test_folds_and_replicates_equal_the_serial_ones(client):
    arguments = gl.GEDTClassifier(random_state=0), DATA.X, DATA.y, 4
    assert gl.storage.dumps(run_on_cluster(gl.cross_validate, *arguments)) == gl.storage.dumps(
        gl.cross_validate(*arguments)
    )
    options = {"replicates": 4, "baselines": ["cart"], "random_state": 0}
    studies = run_on_cluster(gl.power_study, **options), gl.power_study(**options)
    pd.testing.assert_frame_equal(*(study.table.drop(columns="seconds") for study in studies))


def test_worker_error_propagates(client):
    with pytest.raises(gl.EvolutionError, match="population"):
        run_on_cluster(gl.cross_validate, gl.GEDTClassifier(population=1), DATA.X, DATA.y)


def test_the_command_line_reaches_the_cluster(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.X.join(DATA.y).to_csv("data.csv", index=False)
    run = ["run", "data.csv", "--cv", "3", "--permutations", "3"]

    def count_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = count_tasks()
    assert main([*run, "--out", "remote", "--scheduler", client.scheduler.address]) == 0
    assert count_tasks() > before
    assert main([*run, "--out", "local"]) == 0
    for name in "analysis.json", "permutations.csv":
        assert Path("remote", name).read_bytes() == Path("local", name).read_bytes()


def test_unreachable_scheduler_prints_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gedt_lab.cli.run.CONNECT_TIMEOUT_SECONDS", 0.2)
    DATA.X.join(DATA.y).to_csv("data.csv", index=False)
    with socket.socket() as closed_socket:  # bound by this test, and not listening
        closed_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed_socket.getsockname()[1]}"
        assert main(["run", "data.csv", "--out", "out", "--scheduler", address]) == 1
    assert re.fullmatch("gedt-lab: Cannot reach a Dask scheduler.*\n", capsys.readouterr().err)


def test_worker_crash_does_not_change_the_result(client, tmp_path):
    workers, marker = set(client.run(os.getpid).values()), str(tmp_path / "died")

    class CrashingClassifier(gl.GEDTClassifier):
        """The first worker to begin a fourth fit exits without cleanup."""

        def fit(self, X, y):
            if os.getpid() in workers:
                with open(f"{marker}-{os.getpid()}", "a") as counter_file:
                    counter_file.write("|")
                    if counter_file.tell() > 3 and _try_acquire_lock(marker):
                        os._exit(9)
            return super().fit(X, y)

    def _try_acquire_lock(path):
        try:
            os.mkdir(path)
        except FileExistsError:
            return False
        return True

    arguments = CrashingClassifier(), DATA.X, DATA.y, 19
    result = run_on_cluster(gl.permutation_test, *arguments, random_state=0)
    assert os.path.exists(marker)
    assert np.array_equal(result.null, gl.permutation_test(*arguments, random_state=0).null)


@pytest.fixture
def wide_data(monkeypatch):
    """Data whose scan of pairs, and no other, goes to the cluster in several slices."""
    monkeypatch.setattr("gedt_lab.search.scan._MIN_REMOTE_BLOCKS", 10)
    monkeypatch.setattr("gedt_lab.search.scan_budget.SLICE_WORK", 1e8)
    return gl.simulate("xor-2", 200, 200, 4000, random_state=0)


def assert_equals_serial_fit(remote, data):
    serial = gl.GEDTClassifier(random_state=0).fit(data.X, data.y)
    assert np.array_equal(remote.genome_, serial.genome_) and remote.coverage_[2] == 1
    pd.testing.assert_frame_equal(remote.interactions_, serial.interactions_)


def test_a_scan_on_the_cluster_sends_its_data_once_and_equals_the_serial_one(
    client, wide_data, monkeypatch
):
    monkeypatch.setattr(client, "scatter", scatter := Mock(wraps=client.scatter))
    with get_task_stream() as stream:
        remote = run_on_cluster(gl.GEDTClassifier(random_state=0).fit, wide_data.X, wide_data.y)
    assert len(stream.data) >= 8 and scatter.call_count == 1
    assert_equals_serial_fit(remote, wide_data)


def test_a_scan_survives_the_loss_of_every_worker(client, wide_data):
    model = gl.GEDTClassifier(random_state=0)
    with joblib.parallel_config(backend="dask"):
        run = model.start(wide_data.X, wide_data.y)
        while not run.guide.scan.get_coverage()[2]:
            run.step()
        client.restart_workers(list(client.nthreads()))
        model.adopt(run.finish())
    assert_equals_serial_fit(model, wide_data)
