"""The controls and the settings form of the Evolution view."""

from typing import Any, NamedTuple

from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.evolution.settings import CROSSOVERS, INITIALISATIONS, SELECTIONS
from gedt_lab.grammar.tables import GENOME_TYPES
from gedt_lab.networks import ENCODINGS
from gedt_lab.scoring.metrics import CLASSIFICATION_METRICS
from gedt_lab.views.markup import Html, render_tag
from gedt_lab.widgets.controls import render_button, render_input, render_select, render_toolbar
from gedt_lab.widgets.search_settings import supports_classic_search


class Setting(NamedTuple):
    label: str
    help_text: str
    choices: tuple[str, ...] = ()  # empty for a number


SETTINGS = {
    "population": Setting("Population", "Individuals in each generation."),
    "generations": Setting("Generations", "Rounds of selection and variation."),
    "max_depth": Setting("Depth limit", "Deeper models are invalid."),
    "fitness": Setting("Fitness", "What the classic search maximises.", CLASSIFICATION_METRICS),
    "encoding": Setting("Encoding", "How a genotype becomes a network's inputs.", tuple(ENCODINGS)),
    "effort": Setting("Effort", "Multiplies the guided search's budget."),
    "initialisation": Setting("Start", "Sensible: valid. Random: any codons.", INITIALISATIONS),
    "selection": Setting("Selection", "How parents are chosen.", SELECTIONS),
    "tournament_size": Setting("Tournament", "Competitors per selection; more is greedier."),
    "crossover": Setting("Crossover", "How two parents' genomes are joined.", CROSSOVERS),
    "crossover_rate": Setting("Crossover rate", "The probability that a child has two parents."),
    "mutation_rate": Setting("Mutation rate", "The probability that each codon is redrawn."),
    "max_attempts": Setting("Attempts", "Tries for a valid, new child; 1 keeps any."),
    "elites": Setting("Elites", "The fittest individuals, copied unchanged."),
    "demes": Setting("Demes", "Separate populations that exchange their best."),
    "genome": Setting("Genome", "How codons are shared among rules.", GENOME_TYPES),
    "wraps": Setting("Wraps", "How often a genome may be read again."),
}
_HELD_OUT_SETTING = Setting("Held out", "Samples excluded from the search, to test its result.")
_HELD_OUT_LABELS = {fraction: f"{fraction:.0%}" for fraction in (0.0, 0.1, 0.25, 0.5)}
_SEARCH_LABELS = {"guided": "Guided search", "classic": "Classic search"}
_SPEED_LABELS = {"slow": "Slow", "medium": "Medium", "fast": "Fast"}


def render_settings(values: dict[str, Any], held_out: float, is_regression: bool) -> Html:
    """Render a field for each estimator parameter in `values` that `SETTINGS` describes."""
    fields = [_render_field(_HELD_OUT_SETTING, render_select("split", _HELD_OUT_LABELS, held_out))]
    for name, setting in SETTINGS.items():
        if name in values:
            control = render_input(f"set={name}", values[name], "number", placeholder="auto")
            if choices := ("r2",) if is_regression and name == "fitness" else setting.choices:
                labels = {choice: choice.replace("_", " ") for choice in choices}
                control = render_select(f"set={name}", labels, values[name])
            fields.append(_render_field(setting, control))
    return render_tag("div", *fields, class_="gl-settings")


def _render_field(setting: Setting, control: Html) -> Html:
    label = render_tag("label", render_tag("span", setting.label), control)
    return render_tag("div", label, render_tag("small", setting.help_text))


def render_run_controls(
    status: str,
    values: dict[str, Any],
    is_regression: bool,
    has_data: bool,
    can_step: bool,
    is_expanded: bool,
) -> Html:
    """Render the buttons that control a run, and the settings that are always visible."""
    label = {"running": "Pause", "paused": "Resume"}.get(status, "Run")
    row = [
        render_button(label, "pause" if label == "Pause" else "run", has_data, class_="gl-primary"),
        render_button("Step", "step", has_data and can_step, title="One more generation"),
        render_button("Reset", "reset", status != "ready"),
        render_select("set=speed", _SPEED_LABELS, values["speed"], label="Speed"),
    ]
    if "kind" in values:
        kinds = {
            name: kind.label.replace("Neural network", "Network")  # so that the list fits its row
            for name, kind in MODEL_KINDS.items()
            if kind.regressor or not is_regression
        }
        row.append(render_select("set=kind", kinds, values["kind"], aria_label="Model"))
        if supports_classic_search(values["kind"]):
            search = values["search"]
            row.append(render_select("set=search", _SEARCH_LABELS, search, aria_label="Search"))
        seed = values["random_state"]
        row.append(
            render_input("set=random_state", seed, "number", placeholder="any", label="Seed")
        )
        row.append(render_button("Settings", "toggle=settings", has_data, is_expanded))
    return render_toolbar(*row)
