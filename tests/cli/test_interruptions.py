import os
import signal
from pathlib import Path

import pandas as pd
import pytest

import gedt_lab as gl
from gedt_lab.cli import run
from gedt_lab.estimators.base import EvolvedEstimator

RUN = "run study.csv --out out --cv 4 --jobs 1"


@pytest.fixture(autouse=True)
def study(command):
    command("simulate xor-3 --cases 50 --controls 50 --snps 4 --out study.csv")


def read_directory(path):
    return {file.name: file.read_bytes() for file in Path(path).iterdir() if file.is_file()}


def interrupt_fit(monkeypatch, fit_number, signal_number=signal.SIGTERM):
    fit, calls = EvolvedEstimator.fit, []

    def fit_or_interrupt(self, X, y):
        calls.append(self)
        if len(calls) == fit_number:
            signal.raise_signal(signal_number)
        return fit(self, X, y)

    monkeypatch.setattr(EvolvedEstimator, "fit", fit_or_interrupt)


def fail_write(monkeypatch, write_number):
    calls = []

    def sync_or_fail(descriptor):
        calls.append(descriptor)
        if len(calls) >= write_number:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync_or_fail)


@pytest.mark.parametrize(("fit_number", "fold_count"), [(2, 0), (4, 2), (7, 4)])
def test_interruption_keeps_the_finished_fits(command, monkeypatch, fit_number, fold_count):
    interrupt_fit(monkeypatch, fit_number)
    assert "Interrupted" in command(f"{RUN} --permutations 5", fails=True)
    assert len(gl.load("out/model.json").variables_) == 2
    assert not Path("out/permutations.csv").exists()
    assert Path("out/folds.csv").exists() == bool(fold_count)
    if fold_count:
        assert len(pd.read_csv("out/folds.csv")) == fold_count
        assert len(gl.load("out/analysis.json").models) == fold_count
        report = Path("out/report.html").read_text(encoding="utf-8")
        assert ("Only 2 of 4 folds finished" in report) == (fold_count == 2)


@pytest.mark.parametrize("break_run", [interrupt_fit, fail_write])
def test_unfinished_run_leaves_earlier_results_intact(command, monkeypatch, break_run):
    command(RUN)
    earlier = read_directory("out")
    break_run(monkeypatch, 3)
    command(f"{RUN} --seed 1 --overwrite", fails=True)
    assert read_directory("out") == earlier
    assert gl.load("out/unfinished-1/model.json").seed_ == 1
    assert not list(Path("out").rglob(".*"))


def test_failed_write_names_the_files_that_were_kept(command, monkeypatch):
    fail_write(monkeypatch, 3)
    message = command(RUN, fails=True)
    assert "No space left on device. out holds model.json, folds.csv." in message
    assert sorted(read_directory("out")) == ["folds.csv", "model.json"]


def test_signal_during_writing_does_not_truncate_the_results(command, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    command(RUN)
    assert "report.html" in read_directory("out")


def test_results_of_a_concurrent_run_are_not_replaced(command, monkeypatch):
    def write_other_result(*_):
        Path("out").mkdir()
        Path("out/model.json").write_text("other run")
        return []

    monkeypatch.setattr(run, "describe_validation", write_other_result)
    assert "unfinished-1" in command(RUN)
    assert read_directory("out") == {"model.json": b"other run"}
