import shlex

import pytest

from gedt_lab.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty directory, and returns what it printed.

    With `fails`, it must instead exit with an error, on one line, which is returned.
    """
    monkeypatch.chdir(tmp_path)

    def run_command(line, fails=False):
        try:
            status = main(shlex.split(line))
        except SystemExit as exit_error:
            status = exit_error.code
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        if fails:
            assert printed.err.startswith("gedt-lab: ")
            assert printed.err.count("\n") == 1
        return printed.err if fails else printed.out

    return run_command
