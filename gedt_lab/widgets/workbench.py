"""Linked views of one state, in tabs below the data bar."""

from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets as ipw
import traitlets as tl

from gedt_lab.errors import suggest_name
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.views.markup import render_tag
from gedt_lab.widgets.arguments import convert_data, convert_model
from gedt_lab.widgets.controls import render_button
from gedt_lab.widgets.dashboard import EvolutionDashboard
from gedt_lab.widgets.data_bar import DataBar
from gedt_lab.widgets.data_split import DEFAULT_HELD_OUT_FRACTION
from gedt_lab.widgets.experiment import EvolutionExperiment
from gedt_lab.widgets.explainer import SampleExplainer
from gedt_lab.widgets.findings import FindingsExplorer
from gedt_lab.widgets.grammar_editor import GrammarEditor
from gedt_lab.widgets.inspector import TreeInspector
from gedt_lab.widgets.panel import Panel, View, set_visible
from gedt_lab.widgets.result import Result
from gedt_lab.widgets.sources import DataSource, ModelSource, get_fitted_model
from gedt_lab.widgets.state import State
from gedt_lab.widgets.stepper import DerivationStepper
from gedt_lab.widgets.workbench_notice import render_notice

TABS: dict[str, Any] = {
    "Grammar": GrammarEditor,
    "Derivation": DerivationStepper,
    "Evolution": EvolutionDashboard,
    "Experiment": EvolutionExperiment,
    "Findings": FindingsExplorer,
    "Tree": TreeInspector,
    "Explain": SampleExplainer,
}
_TREE_TABS = ("Tree", "Explain")
_RESULT_TABS = (*_TREE_TABS, "Findings")
_HIDEABLE_CONTROLS = ("data", "settings", "tools")


class Workbench(View):
    """The views of a grammar, a derivation, a search and its result, linked in tabs.

    Parameters
    ----------
    data : Dataset or path, optional
        With neither data nor a fitted model, an example.
    model : estimator, cross-validation or path, optional
        A fitted model or a cross-validation to show, or an estimator whose settings to start from.
    tab : str, optional
        The initial tab.
    hide : iterable of str
        Any tabs, "data", "settings" or "tools".
    """

    tab = tl.Unicode()
    hide = tl.Set(tl.Unicode())

    def __init__(
        self, data: Any = None, model: Any = None, *, tab: str = "", hide: Iterable[str] = ()
    ) -> None:
        is_saved_model = isinstance(data, str | PathLike) and Path(data).suffix.lower() == ".json"
        if model is None and (is_saved_model or hasattr(data, "fit") or get_fitted_model(data)):
            data, model = None, data
        model, self.state = None if model is None else convert_model(model), State()
        self._views: dict[str, Any] = {}
        self.tab_bar = Panel(tab=lambda name: self.set_trait("tab", name))
        self.notice, self._pages = (
            Panel(
                run=lambda: self["Evolution"].run("fast"),
                fit_findings=lambda: self["Evolution"].fit_all_findings(),
            ),
            ipw.VBox(),
        )
        self.data_bar = DataBar(self.state, self._handle_load, self._start_search)
        super().__init__(self.data_bar, self.tab_bar, self.notice, self._pages)
        self.add_class("gl-workbench")
        self.hide = {hide} if isinstance(hide, str) else set(hide)
        if data is not None or not (model and model.fitted_model):
            self.state.use_data(convert_data(data))
        if model is not None:
            self["Evolution"].open_model(model)
        default_tab = "Grammar" if data is None and model is None else self._result_tab
        self.tab = tab or next(name for name in (default_tab, *TABS) if name not in self.hide)
        self.state.observe(self._handle_tab_request, "tab")
        self.state.observe(self._refresh_notice, ["inspected", "result"])
        self.observe(self._refresh, ["tab", "hide"])
        self._refresh()

    def __getitem__(self, tab: str) -> Any:
        """Get the view in `tab`, such as `workbench["Evolution"]`. It is built on first use."""
        if tab not in self._views:
            view = self._views[tab] = TABS[tab](state=self.state)
            if view.has_trait("hide"):
                tl.dlink((self, "hide"), (view, "hide"))
            if tab == "Evolution":
                view.panel.observe(self._refresh_notice, "html")
            set_visible(view, tab == self.tab)
            self._pages.children = [*self._pages.children, view]
        return self._views[tab]

    @property
    def model(self) -> Any:
        """The fitted estimator in the Evolution tab; None if there is none yet."""
        return self["Evolution"].model

    def close(self) -> None:
        for view in getattr(self, "_views", {}).values():
            view.close()
        super().close()

    @property
    def _result_tab(self) -> str:
        return "Tree" if self.state.tree else "Evolution"

    @tl.validate("tab")
    def _validate_tab(self, proposal: Any) -> str:
        _check_names([proposal.value], TABS)
        return proposal.value

    @tl.validate("hide")
    def _validate_hide(self, proposal: Any) -> set[str]:
        _check_names(proposal.value, [*TABS, *_HIDEABLE_CONTROLS])
        if proposal.value >= set(TABS):
            raise ValueError("hide must leave at least one tab visible.")
        return proposal.value

    def _handle_load(self, source: DataSource | None, model: ModelSource | None) -> None:
        """Apply what the data bar read. The user's own data are never dropped for a model."""
        state, split = self.state, self.state.split
        if (
            model
            and split
            and source is None
            and (error := Result.from_source(model, split).data_error)
        ):
            if not (split.data.causal or split.data.penetrance):
                raise error
            state.use_data(None)  # simulated data, such as the initial example
        if source:
            state.use_data(
                source,
                split.fraction if split else DEFAULT_HELD_OUT_FRACTION,
                split.seed if split else 0,
            )
        if model:
            self["Evolution"].open_model(model, require_matching_data=False)
            state.tab = self._result_tab
        self._refresh()

    def _start_search(self) -> None:
        self["Evolution"].run("fast")
        self.state.tab = "Evolution"

    def _handle_tab_request(self, change: Any) -> None:
        self.state.tab = ""  # so that the same tab can be requested again
        if change.new and change.new not in self.hide:
            self.tab = change.new

    def _refresh(self, _: object = None) -> None:
        if self.tab not in (names := [name for name in TABS if name not in self.hide]):
            self.tab = names[0]
        buttons = (
            render_button(n, f"tab={n}", role="tab", aria_selected=str(n == self.tab).lower())
            for n in names
        )
        set_visible(self.data_bar, "data" not in self.hide)
        active_view = self[self.tab]
        for view in self._views.values():
            set_visible(view, view is active_view)
        self.tab_bar.html = render_tag("div", *buttons, role="tablist", class_="gl-tabs")
        needs_tree = self.tab in _TREE_TABS
        if self.tab in _RESULT_TABS and not (needs_tree and self.state.tree):
            dashboard = self["Evolution"]
            is_suitable = MODEL_KINDS[dashboard.kind].uses_tree_grammar or not needs_tree
            if is_suitable and dashboard.status == "ready":
                dashboard.run("fast")
        self._refresh_notice()

    def _refresh_notice(self, _: object = None) -> None:
        dashboard = self._views.get("Evolution") if self.tab in _RESULT_TABS else None
        self.notice.html = render_notice(dashboard, self.tab in _TREE_TABS) if dashboard else ""


def _check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in set(names).difference(known):
        raise ValueError(f"{name!r} is not one of {', '.join(known)}.{suggest_name(name, known)}")
