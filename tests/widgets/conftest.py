import pytest

from gedt_lab.widgets import kernel_loading


@pytest.fixture(scope="session", autouse=True)
def _compile_kernels():
    """With an empty cache, a view would otherwise show a placeholder until they are compiled."""
    kernel_loading.load_evolution_kernels()
    kernel_loading.load_regression_kernels()


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    """Generating code for an upload copies it to the working directory."""
    monkeypatch.chdir(tmp_path)
