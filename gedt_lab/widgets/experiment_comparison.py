"""The Experiment view's Comparison section: one setting over several values and seeds."""

import threading
from collections.abc import Callable
from typing import Any

from gedt_lab.errors import EvolutionError
from gedt_lab.evaluation.run_comparison import Comparison
from gedt_lab.threads import cancel_event
from gedt_lab.views.comparison import render_comparison_summary
from gedt_lab.views.markup import Html, render_div
from gedt_lab.widgets.controls import (
    parse_number,
    render_button,
    render_exception,
    render_input,
    render_select,
    render_toolbar,
)
from gedt_lab.widgets.experiment_setup import ExperimentSetup

DEFAULT_VALUES = {
    "mutation_rate": "0, 0.05, 0.5",
    "selection": "tournament, roulette",
    "tournament_size": "1, 3, 10",
    "crossover": "one-point, subtree, match",
    "crossover_rate": "0, 0.9",
    "population": "20, 100",
    "genome": "standard, mcge, leap",
    "grammar": "",
}
_MAX_VALUES = 5
_PLACEHOLDER = "One run can be lucky. Press Compare to repeat each value over several seeds."


class ComparisonSection:
    """Runs a comparison on a worker thread, which calls `on_update` when it ends."""

    def __init__(
        self,
        get_setup: Callable[[], ExperimentSetup],
        get_grammars: Callable[[], dict[str, Any]],
        on_update: Callable[[], object],
    ) -> None:
        self._get_setup, self._get_grammars, self._on_update = get_setup, get_grammars, on_update
        self.fields = {"setting": "mutation_rate", "values": DEFAULT_VALUES["mutation_rate"]}
        self.fields |= {"seeds": "10", "success": ""}
        self.thread = threading.Thread()  # replaced by the first comparison
        self._cancel_event: threading.Event | None = None  # exists while a comparison runs
        self.reset()
        self.handlers = {
            "field": self.set_field,
            "compare": self.start_comparison,
            "cancel": self.reset,
        }

    def reset(self) -> None:
        """Cancel any comparison in progress, and discard the result."""
        if self._cancel_event:
            self._cancel_event.set()
        self._cancel_event = None
        self.result: Comparison | None = None
        self._result_html = render_div("gl-placeholder", _PLACEHOLDER)

    def set_field(self, name: str, text: str) -> None:
        """Set one of `fields`. A new setting brings its own default values."""
        self.fields[name] = text
        if name == "setting":
            self.fields["values"] = DEFAULT_VALUES[text] or ", ".join(self._get_grammars())

    def start_comparison(self) -> None:
        """Start comparing, and return at once."""
        setup, setting, values = self._get_setup(), self.fields["setting"], self._parse_values()
        seeds, success = parse_number(self.fields["seeds"]), parse_number(self.fields["success"])
        success = setup.target_fitness if success is None else success
        self.reset()
        self._cancel_event, self._result_html = (
            threading.Event(),
            render_div("gl-placeholder", "Comparing…"),
        )
        arguments = self._cancel_event, setup, setting, values, seeds, success
        self.thread = threading.Thread(target=self._run_worker, args=arguments, daemon=True)
        self.thread.start()

    def _parse_values(self) -> Any:
        texts = list(dict.fromkeys(filter(None, map(str.strip, self.fields["values"].split(",")))))
        if not 1 <= len(texts) <= _MAX_VALUES:
            raise EvolutionError(
                f"Give 1 to {_MAX_VALUES} values, separated by commas; got {len(texts)}."
            )
        if self.fields["setting"] == "grammar":
            grammars = self._get_grammars()
            if unknown := [text for text in texts if text not in grammars]:
                raise EvolutionError(f"The grammars are {', '.join(grammars)}; got {unknown[0]}.")
            return {text: grammars[text] for text in texts}
        try:
            return list(map(parse_number, texts))
        except ValueError:
            return texts

    def _run_worker(self, event: threading.Event, setup: ExperimentSetup, *arguments: Any) -> None:
        cancel_event.set(event)
        result, success = None, arguments[-1]
        try:
            result = setup.compare(*arguments)
            target = (
                "the best fitness of any run" if success is None else f"a fitness of {success:g}"
            )
            html = render_comparison_summary(result, f"Success is reaching {target}.")
        except KeyboardInterrupt:  # raised by cancellation
            return
        except Exception as error:  # otherwise it would be lost with the thread
            html = render_exception(error)
        if not event.is_set():
            self.result, self._result_html, self._cancel_event = result, html, None
            self._on_update()

    def render_html(self) -> Html:
        fields, is_running = self.fields, self._cancel_event is not None
        label, event = ("Cancel", "cancel") if is_running else ("Compare", "compare")
        default_success = self._get_setup().target_fitness or "best"
        toolbar = render_toolbar(
            render_button(label, event, class_="gl-primary"),
            render_select("field=setting", list(DEFAULT_VALUES), fields["setting"], label="Vary"),
            render_input("field=values", fields["values"], label="over", size=24),
            render_input("field=seeds", fields["seeds"], "number", min=1, label="Seeds"),
            render_input(
                "field=success",
                fields["success"],
                "number",
                placeholder=default_success,
                label="Success at",
            ),
        )
        return Html(toolbar + self._result_html)
