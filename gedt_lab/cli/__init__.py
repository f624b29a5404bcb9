"""The `gedt-lab` command. Each subcommand is imported lazily, so `--help` is instant."""

import gc
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence

from gedt_lab.cli.options import parse_options
lazy from gedt_lab.cli.launcher import launch_jupyter
lazy from gedt_lab.cli.predict import predict_samples
lazy from gedt_lab.cli.run import run_analysis
lazy from gedt_lab.cli.simulate import simulate_study


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (by default `sys.argv[1:]`), and return its exit status."""
    options = parse_options(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _print_error(f"warning: {message}")  # type: ignore[assignment]
            _load_command(options.command, owns_process=argv is None)(options)
    except BrokenPipeError:  # a reader such as `head` closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as error:  # all of gedt_lab's errors are ValueErrors
        path = getattr(error, "filename", None)
        return _print_error(f"{path}: {error.strerror}." if path else str(error))  # type: ignore[union-attr]
    except MemoryError:
        return _print_error("There is not enough memory. Use fewer variables, or --jobs 1.")
    except KeyboardInterrupt:
        return _print_error("Interrupted.", exit_status=130)
    return 0


def _load_command(name: str, owns_process: bool) -> Callable[[Namespace], None]:
    """Import a command. Scanning the imported objects for garbage would take a third as long."""
    if not owns_process:
        return _import_command(name)
    gc.disable()
    command = _import_command(name)
    gc.freeze()
    gc.enable()
    return command


def _import_command(name: str) -> Callable[[Namespace], None]:
    match name:  # a table of the functions would import them all
        case "lab":
            return launch_jupyter
        case "run":
            return run_analysis
        case "predict":
            return predict_samples
        case _:
            return simulate_study


def _print_error(message: str, exit_status: int = 1) -> int:
    print("gedt-lab:", " ".join(message.splitlines()), file=sys.stderr)
    return exit_status
