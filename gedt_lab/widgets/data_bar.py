"""Selects the data: an example, a simulation, a path or an upload. An error changes nothing."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from os import PathLike, sep
from pathlib import Path
from typing import Any

from gedt_lab import datasets
from gedt_lab.datasets.messages import get_arguments
from gedt_lab.errors import DataError
from gedt_lab.views.markup import Html, render_div, render_tag
from gedt_lab.widgets import column_roles, controls, file_form
from gedt_lab.widgets.arguments import convert_model
from gedt_lab.widgets.controls import render_button, render_caption, render_select, render_toolbar
from gedt_lab.widgets.panel import Panel, View, create_toolbar
from gedt_lab.widgets.sources import DataSource, ModelSource, ReadRequest, load_source
from gedt_lab.widgets.state import State
from gedt_lab.widgets.upload import Upload

# The numeric arguments of `gl.simulate`: their labels and their initial values.
_SIMULATION_LABELS = {"cases": "Cases", "controls": "Controls", "snps": "SNPs"}
_SIMULATION_LABELS |= {"missing": "Missing", "random_state": "Seed"}
_SIMULATION_DEFAULTS = {"cases": 200, "controls": 200, "snps": 100, "missing": 0, "random_state": 0}
_FORM_LABELS = {"simulate": "Simulate…", "file": "A file…"}


class DataBar(View):
    """Calls `on_load(data_source, model_source)` with what was read; either may be None.

    `on_search` starts a search of the loaded data.
    """

    def __init__(
        self, state: State, on_load: Callable[[Any, Any], object], on_search: Callable[[], object]
    ) -> None:
        self.state, self._on_load, self._on_search = state, on_load, on_search
        self.error: Exception | None = None
        self._fields = {"model": "xor-1", "path": "", "phenotypes": ""}
        self._fields |= {name: str(value) for name, value in _SIMULATION_DEFAULTS.items()}
        self._open_form, self._shows_details = "", False
        self._failed_request: ReadRequest | None = None  # other arguments may make it readable
        self._pending_model: ModelSource | None = None  # it came with the failed request's files
        self._upload_directory: Path | None = None
        self._listed_columns: list[str] = []  # those that the user added to the table of roles
        self._render_details = lru_cache(1)(file_form.render_dataset_details)
        handlers: dict[str, Callable[..., object]] = {
            "source": self._select_source,
            "details": lambda: setattr(self, "_shows_details", not self._shows_details),
            "search": self._start_search,
            "simulate": self._simulate_data,
            "read": self._read_typed_paths,
            "argument": lambda name, text: self._update_request(self._loaded_request, name, text),
            "retry": lambda name, text: self._update_request(self._failed_request, name, text),
            "role": self._assign_role,
            "column": self._list_column,
            "dismiss": lambda: None,
        }
        handlers = {name: self._catch_errors(handler) for name, handler in handlers.items()}
        self.menu, self.summary = Panel(None, **handlers), Panel(None, **handlers)
        self.form = Panel(None, field=self._fields.__setitem__, **handlers)
        title = "Data or a saved model. Select files that belong together at once."
        on_upload = self._catch_errors(lambda paths: self._open_paths(paths, paths[0].parent))
        self.upload = Upload(on_upload, label="Upload", title=title, multiple=True)
        super().__init__(create_toolbar(self.menu, self.upload, self.summary), self.form)
        self.add_class("gl-databar")
        state.observe(self._handle_state_change, ["split", "result"])
        self._refresh()

    def read_files(self, *paths: str | PathLike[str]) -> None:
        """Open data files that belong together, a saved model (.json), or both."""
        self._catch_errors(self._open_paths)(list(map(Path, paths)))

    @property
    def _loaded_request(self) -> ReadRequest | None:
        return self.state.split.source.request if self.state.split else None

    def _catch_errors(self, handler: Callable[..., object]) -> Callable[..., None]:
        """Wrap `handler` so that the bar refreshes after it, and shows its error."""

        def handle_event(*arguments: Any) -> None:
            failed_request = self._failed_request
            try:
                handler(*arguments)
                self.error = None
            except Exception as error:
                self.error = error
            if self._failed_request is failed_request:  # this event did not fail to read a file
                self._failed_request = self._pending_model = None
            self._refresh()

        return handle_event

    def _handle_state_change(self, change: Any) -> None:
        if change.name == "split" or self._failed_request is None:
            self.error = None
        self._refresh()

    def _select_source(self, name: str) -> None:
        self._open_form = name if name in _FORM_LABELS else ""
        if name in datasets.examples():
            self._on_load(load_source(datasets.example, name), None)

    def _start_search(self) -> None:
        self._shows_details = False
        self._on_search()

    def _simulate_data(self) -> None:
        keywords = {k: controls.parse_number(self._fields[k]) or 0 for k in _SIMULATION_LABELS}
        self._on_load(load_source(datasets.simulate, self._fields["model"], **keywords), None)

    def _read_typed_paths(self) -> None:
        path, table = (self._fields[name].strip().strip('"') for name in ("path", "phenotypes"))
        if not path:
            raise DataError("Type the path of a data file or of a saved model.")
        if table:
            self._read_request(ReadRequest(Path(path), (Path(table),)))
        else:
            self._open_paths([Path(path)])

    def _open_paths(self, paths: Sequence[Path], upload_directory: Path | None = None) -> None:
        self._upload_directory = upload_directory or self._upload_directory
        model_paths = [path for path in paths if path.suffix.lower() == ".json"]
        if len(model_paths) > 1:
            raise DataError("Open one saved model at a time.")
        model = convert_model(model_paths[0], upload_directory) if model_paths else None
        if data_paths := [path for path in paths if path not in model_paths]:
            path, tables = datasets.find_main_file(data_paths)
            self._pending_model = model
            self._read_request(ReadRequest(path, tuple(tables), {}, upload_directory))
        else:
            self._on_load(None, model)
        self._open_form = ""

    def _update_request(self, request: ReadRequest | None, name: str, text: str) -> None:
        if request:
            arguments = {name: file_form.parse_argument(name, text)}
            arguments |= {"case": None} if name == "outcome" else {}
            self._read_request(request.update_arguments(**arguments))

    def _read_request(self, request: ReadRequest, covariates: Any = None) -> None:
        self.summary.html = render_caption(f"Reading {request.path.name}…")
        loaded = self.state.split.source if self.state.split else None
        if covariates is None and loaded and loaded.request and loaded.request.path == request.path:
            covariates = loaded.covariates
        self._failed_request = request
        source = column_roles.set_covariates(request.read_source(), covariates)
        self._on_load(source, self._pending_model)
        self._failed_request = self._pending_model = None
        self._open_form = ""
        self._shows_details = True  # the user should check what was assumed

    def _assign_role(self, name: str, role: str) -> None:
        assert self.state.split is not None
        source = self.state.split.source
        covariates = column_roles.update_covariates(source, name, role)
        if request := column_roles.update_request(source, name, role):
            self._read_request(request, covariates)
        else:
            source = column_roles.set_left_out(source, name, role == column_roles.LEFT_OUT)
            self._on_load(column_roles.set_covariates(source, covariates), None)
        self._listed_columns.append(name)

    def _list_column(self, name: str) -> None:
        assert self.state.split is not None
        column_roles.check_column(self.state.split.source, name.strip())
        self._listed_columns.append(name.strip())

    def _refresh(self, _: object = None) -> None:
        split = self.state.split
        labels = {name: f"Example: {name}" for name in datasets.examples()} | _FORM_LABELS
        is_example = split and split.data.name in labels and not split.source.request
        if not (selected := self._open_form or (split.data.name if split and is_example else "")):
            origin = "From a file" if self._loaded_request else "Loaded" if split else "None"
            labels = {"": origin} | labels
        self.menu.html = render_toolbar(render_select("source", labels, selected, label="Data"))
        details = render_button("Details", "details", split is not None, self._shows_details)
        can_search = self._shows_details and self.state.training and not self.state.result
        search = render_button("Search", "search", class_="gl-primary", title="Evolve a model")
        self.summary.html = render_toolbar(
            self._render_summary(), search if can_search else "", details
        )
        parts = [self._render_source_form(), self._render_error()]
        if self._shows_details and split:
            parts.append(render_div("gl-data-details", *self._render_loaded_form(split.source)))
        self.form.html = "".join(parts)

    def _render_summary(self) -> Html:
        split, result = self.state.split, self.state.result
        children = [render_caption("Load data to apply the model to samples.")]
        if split:
            sample_count, variable_count = split.data.X.shape
            count = 0 if result and result.is_opened else split.held_out_mask.sum()
            sizes = f" · {sample_count:,} samples · {variable_count:,} variables · "
            held_out = f"{count:,} held out" if count else "none held out"
            children = [render_tag("b", split.data.name), render_caption(sizes + held_out)]
        return render_tag("span", *children, class_="gl-data-summary")

    def _render_loaded_form(self, source: DataSource) -> list[Html]:
        form = (
            file_form.render_form(source.request, source.dataset, "argument")
            if source.request
            else Html()
        )
        roles = column_roles.render_roles(source, self._listed_columns)
        return [form, roles, self._render_details(source.dataset)]

    def _render_error(self) -> str:
        if self.error is None:
            return ""
        text = file_form.format_message(self.error)
        if self._upload_directory:
            text = text.replace(f"{self._upload_directory}{sep}", "")
        link = controls.render_link("dismiss", "dismiss")
        note = render_tag("p", text, link, class_="gl-note", role="alert")
        request = self._failed_request if get_arguments(self.error) else None
        return note + (file_form.render_form(request, None, "retry", self.error) if request else "")

    def _render_field(self, label: str, name: str, **attributes: Any) -> Html:
        return controls.render_input(f"field={name}", self._fields[name], label=label, **attributes)

    def _render_source_form(self) -> str:
        if self._open_form == "simulate":
            models, fields = list(datasets.MODELS), _SIMULATION_LABELS.items()
            return render_toolbar(
                render_select("field=model", models, self._fields["model"], aria_label="Model"),
                *(self._render_field(label, name, type="number", min=0) for name, label in fields),
                render_button("Simulate", "simulate", class_="gl-primary"),
            )
        if self._open_form == "file":
            formats = "a table, PLINK set, VCF or saved model"
            return render_toolbar(
                self._render_field("Path", "path", placeholder=formats, size=34),
                self._render_field(
                    "Phenotypes", "phenotypes", placeholder="a second file, if any", size=26
                ),
                render_button("Read", "read", class_="gl-primary"),
            )
        return ""
