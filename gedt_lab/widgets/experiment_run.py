"""The Experiment view's Overview section: one run, drawn live over any pinned runs."""

import time
from collections.abc import Callable

from gedt_lab.evolution import Run
from gedt_lab.formatting import format_count
from gedt_lab.views.candidates import render_drawing
from gedt_lab.views.charts import Series, Viewport, render_chart
from gedt_lab.views.evolution import FitnessScale
from gedt_lab.views.generation_steps import format_fitness
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag, render_titled
from gedt_lab.views.text_problems import render_solution
from gedt_lab.widgets.controls import render_button, render_caption, render_toolbar
from gedt_lab.widgets.experiment_setup import DEFAULT_SETTINGS, TREE_PROBLEMS, ExperimentSetup

MAX_PINS = 4
_TICK_MS, _TICKS_PER_RUN, _MAX_TICK_SECONDS = 60, 60, 0.2


class RunSection:
    """Advances a run on each tick of the browser's timer, so it needs no thread."""

    def __init__(self, get_setup: Callable[[], ExperimentSetup]) -> None:
        self._get_setup = get_setup
        self.pins: list[Series] = []
        self.reset()
        self.handlers = {
            "run": self.toggle_playing,
            "tick": self._handle_tick,
            "advance": self.step_forward,
            "reset": self.reset,
            "pin": self.pin_run,
            "unpin": self.pins.clear,
        }

    def reset(self) -> None:
        """Discard the run, keeping the pinned ones."""
        self.run: Run | None = None
        self.is_playing = False

    def step_forward(self) -> None:
        """Run one generation, and pause."""
        self.is_playing = False
        run = self.run or self._get_setup().start_run()
        if not run.done:
            run.step()
        self.run = run

    def finish_run(self) -> Run:
        """Run the remaining generations."""
        self.step_forward()
        assert self.run is not None
        return self.run.finish(progress=False)

    def toggle_playing(self) -> None:
        """Start, pause or resume. A finished run starts again."""
        if self.is_playing:
            self.is_playing = False
            return
        if self.run and self.run.done:
            self.reset()
        self._advance_while_playing()

    def pin_run(self) -> None:
        """Keep the run's curve, to draw later runs over it."""
        if self.run is not None:
            settings = self._get_setup().settings.items()
            changes = (f"{k}={v}" for k, v in settings if v != DEFAULT_SETTINGS.get(k))
            curve = self.run.history["best_fitness"].to_numpy(float)
            self.pins.append(Series(", ".join(changes) or "default settings", curve))
            del self.pins[:-MAX_PINS]
            self.reset()

    def _handle_tick(self, _: str) -> None:
        if self.is_playing:
            self._advance_while_playing()

    def _advance_while_playing(self) -> None:
        deadline = time.monotonic() + _MAX_TICK_SECONDS
        self.step_forward()  # if it raises, the run stays paused
        assert self.run is not None
        for _ in range(self.run.generations // _TICKS_PER_RUN - 1):
            if time.monotonic() < deadline:
                self.step_forward()
        self.is_playing = not self.run.done

    def render_html(self) -> Html:
        run, setup = self.run, self._get_setup()
        count, is_done = len(run.log) if run else 0, bool(run and run.done)
        label = "Pause" if self.is_playing else "Resume" if run and not is_done else "Run"
        timer = render_tag("span", hidden="", data_tick=count, data_delay_ms=_TICK_MS)
        toolbar = render_toolbar(
            render_button(label, "run", class_="gl-primary"),
            render_button("Step", "advance", class_="gl-idle" * is_done, title="One generation"),
            render_button("Reset", "reset", run is not None),
            render_button(
                "Pin", "pin", run is not None, title="Keep this curve under the next runs"
            ),
            render_button("Clear pins", "unpin") if self.pins else "",
            render_caption(self._describe_progress(setup)),
            timer if self.is_playing else "",
        )
        panes = self._render_fitness_chart(setup), self._render_best(setup)
        return Html(toolbar + render_div("gl-halves", *panes))

    def _describe_progress(self, setup: ExperimentSetup) -> str:
        if self.run is None:
            return "Change a setting, then press Run." if self.pins else "Press Run."
        number, fitness = len(self.run.log) - 1, self.run.best.fitness
        if fitness == setup.target_fitness:
            return f"Solved in generation {number}."
        if self.run.done:
            return f"Finished after {format_count(number + 1, 'generation')}."
        return f"Generation {number} of {self.run.generations - 1}."

    def _render_fitness_chart(self, setup: ExperimentSetup) -> Html:
        pins = [pin._replace(style=f"pin{index}") for index, pin in enumerate(self.pins)]
        series, name, planned = [], "Fitness", setup.settings["generations"]
        if self.run:
            history, name = self.run.history, FitnessScale.from_source(self.run).name
            planned = self.run.generations if setup.problem == "guided" else planned
            series.append(Series("best so far", history["best_fitness"].to_numpy(float)))
            if not pins:
                series.append(Series("median", history["median_fitness"].to_numpy(float), "second"))
        series += [pin._replace(label="") for pin in pins]
        viewport = Viewport(380, 200, (0, max(planned, 2, *(len(one.y) for one in series)) - 1))
        if not series:
            return render_div("gl-placeholder", "Fitness by generation will appear here.")
        keys = (render_div(f"gl-key-{pin.style}", f"Pinned: {pin.label}") for pin in pins)
        return render_tag(
            "div", render_chart(name, series, viewport), render_div("gl-muted", *keys)
        )

    def _render_best(self, setup: ExperimentSetup) -> Html:
        if self.run is None:
            return render_div("gl-placeholder", "The best individual will appear here.")
        best = self.run.best
        if setup.problem in TREE_PROBLEMS:
            drawing = render_drawing(self.run.problem.build_candidate(best.genome), True, True)  # type: ignore[attr-defined]
            drawing = Html(
                drawing + render_muted("A training score. The Evolution tab judges the evidence.")
            )
        else:
            drawing = render_solution(setup.fitness, best.text or "")
        return render_titled(f"The best so far: {format_fitness(best.fitness)}", drawing)
