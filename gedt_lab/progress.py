"""The progress bar, which appears after a delay of two seconds."""

import sys
import threading

from tqdm import tqdm


def create_progress_bar(total: int, unit: str, enabled: bool = True, initial: int = 0) -> tqdm:
    """Create a bar. Only the main thread displays one, so parallel fits do not overwrite it."""
    in_notebook = "ipykernel" in sys.modules
    return tqdm(
        total=total,
        initial=initial,
        unit=f" {unit}",
        delay=2,
        leave=False,
        file=sys.stdout if in_notebook else sys.stderr,  # Jupyter shows stderr in red
        disable=not enabled or threading.current_thread() is not threading.main_thread(),
    )
