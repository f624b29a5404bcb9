"""The Findings view: the table of findings, each one's tree and effect, and the cohort figures."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import traitlets as tl
from sklearn.base import clone

from gedt_lab.association.effects import Effect
from gedt_lab.association.effects_findings import FindingEffects
from gedt_lab.association.quality import QualityReport, check_quality
from gedt_lab.datasets.frames import require_columns
from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import DataError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.spreadsheet import format_csv
from gedt_lab.views.candidates import render_drawing
from gedt_lab.views.figures import Figure
from gedt_lab.views.findings import (
    FIGURE_CAPTIONS,
    list_cohort_figures,
    render_adjustment,
    render_effect_details,
    render_figure,
)
from gedt_lab.views.markup import Html, render_div, render_heading, render_muted, render_tag
from gedt_lab.views.model_summary import render_banner, render_findings_table
from gedt_lab.views.quality import render_quality_summary
from gedt_lab.widgets import controls
from gedt_lab.widgets.arguments import convert_data, convert_model
from gedt_lab.widgets.background_run import Snapshot
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.inspected_tree import Individual
from gedt_lab.widgets.kernel_loading import defer_while_compiling, select_tree_loader
from gedt_lab.widgets.panel import Download, Panel, View
from gedt_lab.widgets.picks import fit_largest_tree
from gedt_lab.widgets.result import Result
from gedt_lab.widgets.state import State

_PAGE_LABELS = {
    "effect": "Effect",
    "manhattan": "Manhattan",
    "qq": "QQ",
    "ancestry": "Ancestry",
    "loci": "Loci",
    "quality": "Quality",
}
_PAGE_TABLES = {
    "effect": ["effect"],
    "manhattan": ["snps"],
    "qq": ["snps"],
    "loci": ["findings"],
    "quality": ["variants", "samples"],
}
_SAMPLE_LABELS = {"all": "All samples", "held-out": "Held out"}
_SAMPLE_NOTES = {
    "all": "overestimated, with p uncorrected: these samples selected it",
    "held-out": "an independent test: the search never saw these samples",
}


class FindingsExplorer(View):
    """Show a model's findings. A click on one draws its tree and its effect.

    Parameters
    ----------
    model : estimator, cross-validation or path, optional
        By default, a tree is evolved from `data`.
    data : Dataset or path, optional
        The samples in which to estimate the effects: the training set, or a replication.
    state : State, optional
        The state to share with other views.

    Attributes
    ----------
    rank : int
        The selected row of the model's `interactions_`.
    page : {"effect", "manhattan", "qq", "ancestry", "loci", "quality"}
    samples : {"all", "held-out"}
        The samples of the effect.
    effect : Effect
        The effect of the selected row.
    """

    rank = tl.Int(1, min=1)
    page = tl.Enum(list(_PAGE_LABELS), "effect")
    samples = tl.Enum(list(_SAMPLE_LABELS), "all")

    def __init__(self, model: Any = None, data: Any = None, *, state: State | None = None) -> None:
        self.state, self._is_linked = state or _create_state(model, data), state is not None
        self._page_html: str = ""
        self._cache: dict[tuple[object, ...], Any] = {}
        self.panel = Panel(
            interaction=lambda rank: self._select_finding(int(rank)),
            page=lambda page: self.set_trait("page", page),
            samples=lambda samples: self.set_trait("samples", samples),
            open_tree=self._open_tree,
            save_figure=self._export_figure,
            save_table=self._export_table,
        )
        super().__init__(self.panel)
        self.add_class("gl-findings")
        self.state.observe(self._handle_result_change, "result")
        self.observe(self._refresh, ["rank", "page", "samples", "is_visible"])
        self._refresh()

    @property
    def effect(self) -> Effect:
        mask = self._split.held_out_mask if self.samples == "held-out" else None
        key = "effect", self.rank, self.samples
        return self._get_cached(key, lambda: self._effects.estimate_effect(self._variables, mask))

    @property
    def _model(self) -> Any:
        return self.state.result and self.state.result.model

    @property
    def _variables(self) -> list[str]:
        return list(self._model.interactions_.loc[self.rank, "variables"])

    @property
    def _has_data(self) -> bool:
        result = self.state.result
        return bool(result and result.split and result.split.data.y is not None)

    @property
    def _split(self) -> DataSplit:
        result = self.state.result
        if result and result.split and self._has_data:
            return result.split
        raise (result and result.data_error) or DataError("Load data with an outcome to see this.")

    @property
    def _effects(self) -> FindingEffects:
        model, data = self._model, self._split.data
        return self._get_cached(("effects",), lambda: FindingEffects(model, data.X, data.y))

    @property
    def _candidate(self) -> Any:
        return self._get_cached(("candidate", self.rank), self._fit_candidate)

    @property
    def _quality(self) -> QualityReport:
        return self._get_cached(("quality",), lambda: check_quality(self._split.data))

    @tl.validate("rank")
    def _validate_rank(self, proposal: Any) -> int:
        row_count = len(getattr(self._model, "interactions_", ()))
        if proposal.value > max(row_count, 1):
            raise ValueError(f"rank must be from 1 to {row_count}; got {proposal.value}.")
        return proposal.value

    def _get_cached[T](self, key: tuple[object, ...], compute: Callable[[], T]) -> T:
        cache = self._cache  # a worker thread may replace it meanwhile
        if key not in cache:
            cache[key] = compute()
        return cache[key]

    def _list_figures(self) -> dict[str, Callable[[], Figure]]:
        data = self._split.data if self._has_data else None
        figures = list_cohort_figures(self._model, data)
        if data and "manhattan" in figures:
            figures["quality"] = lambda: self._quality.plot()
        return {"effect": lambda: self.effect.plot()} | figures

    def _fit_candidate(self) -> Any:
        """Evolve the largest tree on the selected variables alone, in the training rows."""
        effects = self._effects
        require_columns(effects.X.columns, self._variables)
        rows = effects.select_rows(~self._split.held_out_mask)
        X, y = effects.X[self._variables].iloc[rows], effects.y.iloc[rows]
        return fit_largest_tree(self._model.phenotype_.classes, X, y)

    def _select_finding(self, rank: int) -> None:
        with self.hold_trait_notifications():
            self.rank, self.page = rank, "effect"

    def _open_tree(self) -> None:
        title = f"A tree on {' × '.join(self._variables)} alone, from the Findings tab."
        individual = Individual.from_candidate(self._candidate)
        self.state.show_tree(self._candidate.phenotype, individual, title, self._split)
        self.state.tab = "Tree"

    def _handle_result_change(self, _: object) -> None:
        self._cache, self._page_html = {}, ""
        with self.hold_trait_notifications():
            self.rank, self.samples = 1, "all"
        self._refresh()

    def _refresh(self, _: object = None) -> None:
        if not self.is_visible:
            return
        if (model := self._model) is None:
            self.panel.html = ""  # the workbench shows the state of the search
        elif not len(getattr(model, "interactions_", ())):
            advice = "Only the guided search tests sets of variables. Select it under Evolution."
            self.panel.html = render_banner("This model has no table of findings.", [advice])
        elif self.page not in self._list_figures():
            self.page = "effect"
        elif not defer_while_compiling(
            select_tree_loader(not model.phenotype_.classes), self._show_page, self._refresh
        ):
            key = ("page", self.page, *[self.rank, self.samples] * (self.page == "effect"))
            if key not in self._cache:  # figures take a moment, so acknowledge the click first
                self._show_page(self._page_html, is_stale=True)
            try:
                self._show_page(self._get_cached(key, self._render_page), is_drawn=True)
            except DataError as error:
                self._show_page(controls.render_exception(error))

    def _show_page(self, page: str, is_drawn: bool = False, is_stale: bool = False) -> None:
        self._page_html = page
        table, toolbar = (
            render_findings_table(self._model, self.rank),
            self._render_toolbar(is_drawn),
        )
        header = self._render_origin(), render_adjustment(self._model), table, toolbar
        self.panel.html = render_tag(
            "div", *header, render_div("gl-page" + " gl-stale" * is_stale, page)
        )

    @property
    def _is_opened(self) -> bool:
        return bool(self.state.result and self.state.result.is_opened)

    def _render_origin(self) -> Html:
        """Render which samples the table is from, so that it cannot pass for a replication."""
        assert self.state.result is not None
        if not self._is_opened:
            return render_muted(self.state.result.description)
        text = "The table, Manhattan, QQ and Loci are from the model's own training data."
        return render_muted(self.state.result.description, " ", render_tag("b", text))

    def _render_toolbar(self, is_drawn: bool) -> Html:
        pages = {name: _PAGE_LABELS[name] for name in self._list_figures()}
        has_held_out = self.page == "effect" and self._has_data and self._split.held_out_mask.any()
        events = {name.upper(): f"save_figure={name}" for name in ("pdf", "svg")}
        events |= {f"{name}.csv": f"save_table={name}" for name in _PAGE_TABLES.get(self.page, ())}
        buttons = (controls.render_button(*item, is_drawn) for item in events.items())
        return controls.render_toolbar(
            controls.render_switch("page", pages, self.page),
            controls.render_switch("samples", _SAMPLE_LABELS, self.samples) if has_held_out else "",
            render_div("gl-controls gl-downloads", controls.render_caption("Save"), *buttons),
        )

    def _render_page(self) -> Html:
        plot_page = self._list_figures()[self.page]
        if self.page == "quality":
            plot = render_figure(plot_page(), "The distribution of each quality statistic")
            return Html(render_quality_summary(self._quality) + plot)
        if self.page != "effect":
            return render_figure(plot_page(), FIGURE_CAPTIONS[self.page], has_caption=True)
        link = controls.render_link("open in Tree", "open_tree") if self._is_linked else ""
        drawing = render_drawing(self._candidate, True, True)
        title, note = "Its tree", _SAMPLE_NOTES[self.samples]
        if self._is_opened:
            title = "Its tree, refitted"
            note = f"in {self._split.data.name}; overestimated if these samples selected it"
        tree = render_tag("div", render_heading(title, link), drawing)
        try:
            plot = render_figure(plot_page(), "The effect of each genotype")
        except DataError as error:
            return Html(tree + controls.render_exception(error))
        effect = render_tag("div", render_heading("Its effect", note), plot)
        return Html(render_div("gl-finding", tree, effect) + render_effect_details(self.effect))

    def _export_figure(self, file_format: str) -> Download:
        self._list_figures()[self.page]().savefig(image := BytesIO(), format=file_format, dpi=300)
        return Download(f"{self._name_download(self.page)}.{file_format}", image.getvalue())

    def _export_table(self, name: str) -> Download:
        tables: dict[str, Callable[[], Any]] = {
            "effect": lambda: self.effect.table,
            "findings": lambda: self._model.interactions_,
            "snps": lambda: self._model.snp_statistics_,
            "variants": lambda: self._quality.variants,
            "samples": lambda: self._quality.samples,
        }
        return Download(f"{self._name_download(name)}.csv", format_csv(tables[name](), index=True))

    def _name_download(self, name: str) -> str:
        return f"effect-{self.rank}-{self.samples}" if name == "effect" else name


def _create_state(model: Any, data: Any) -> State:
    """Open `model` on `data`, after fitting it if necessary."""
    state, source = State(), None if model is None else convert_model(model)
    if data is not None or source is None or source.fitted_model is None:
        state.use_data(convert_data(data), held_out=0.0)
    if source and source.fitted_model is not None:
        state.result = Result.from_source(source, state.split)
    else:
        assert state.training is not None
        kind = MODEL_KINDS["tree"]
        default = kind.regressor if is_continuous(state.training.y) else kind.classifier
        estimator = clone(source.content) if source else default(random_state=0)
        state.result = Result(Snapshot.from_model(estimator.fit(*state.training)), state.split)
    return state
