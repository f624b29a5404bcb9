"""A button that uploads files from the browser to a temporary directory."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import anywidget
import traitlets as tl

from gedt_lab.widgets.panel import read_asset


class Upload(anywidget.AnyWidget):
    """Calls `on_complete` with the paths of the files. The button shows any storage error."""

    _esm = read_asset("upload.js")

    label = tl.Unicode().tag(sync=True)
    title = tl.Unicode().tag(sync=True)
    multiple = tl.Bool(False).tag(sync=True)

    def __init__(self, on_complete: Callable[[list[Path]], object], **traits: Any) -> None:
        super().__init__(**traits)
        self._on_complete = on_complete
        self._root: TemporaryDirectory[str] | None = None  # removed with the widget or the kernel
        self.on_msg(lambda _, message, buffers: self.receive_message(message, *buffers))

    def receive_message(self, message: dict[str, Any], chunk: Any = b"") -> None:
        """Handle a "begin", "chunk" or "end" message, and acknowledge it."""
        reply = {}
        try:
            if message["event"] == "begin":
                self._root = self._root or TemporaryDirectory(prefix="gedt-lab-")
                self._directory = Path(mkdtemp(prefix=f"{date.today()}-", dir=self._root.name))
            elif message["event"] == "chunk":
                with (self._directory / Path(message["name"]).name).open("ab") as file:
                    file.write(chunk)
            else:
                self._on_complete(sorted(self._directory.iterdir()))
        except OSError as error:
            reply["error"] = f"The upload failed: {error.strerror}."
        finally:
            self.send(reply)
