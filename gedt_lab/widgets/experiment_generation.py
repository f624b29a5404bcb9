"""The Experiment view's Generation section: a small run, replayed one operator at a time."""

from collections.abc import Callable

from gedt_lab.evolution import Run
from gedt_lab.evolution.recording import GenerationRecord
from gedt_lab.views.generation_frames import GenerationFrames
from gedt_lab.views.markup import Html, render_tag
from gedt_lab.widgets.controls import render_button, render_input, render_toolbar
from gedt_lab.widgets.experiment_setup import ExperimentSetup

POPULATION_SIZE = 10  # over all demes, so that every individual is on screen
_PLAY_INTERVAL_MS = 1800


class GenerationSection:
    """Steps through the recorded generations. Next continues into the following generation."""

    def __init__(self, get_setup: Callable[[], ExperimentSetup]) -> None:
        self._get_setup = get_setup
        self.quiz = False
        self.reset()
        self.handlers = {
            "back": self.step_back,
            "next": self.step_forward,
            "seek": lambda step: self.seek_step(int(step)),
            "play": self._toggle_playing,
            "quiz": self._toggle_quiz,
            "answer": lambda rank: self.submit_answer(int(rank)),
        }

    def reset(self) -> None:
        """Discard the run."""
        self.run: Run | None = None
        self.records: list[GenerationRecord] = []
        self._frames: GenerationFrames | None = None
        self.step, self.is_playing, self._feedback = 0, False, ""

    @property
    def frames(self) -> GenerationFrames:
        return self._frames or self._open_generation(1)

    @property
    def is_asking(self) -> bool:
        has_question = bool(self.frames.steps[self.step].question)
        return self.quiz and has_question and self.step not in self._answered_steps

    def seek_step(self, step: int) -> None:
        """Go to `step` of the current generation."""
        self.step, self._feedback = max(0, min(step, len(self.frames.steps) - 1)), ""
        self.is_playing &= self.step < len(self.frames.steps) - 1

    def seek_last_step(self) -> None:
        """Go to the last step of the current generation."""
        self.seek_step(len(self.frames.steps))

    def step_forward(self) -> None:
        """Take the next step, unless a quiz question is open."""
        if self.step == len(self.frames.steps) - 1:
            self._open_generation(self.frames.record.number + 1)
        elif not self.is_asking:
            self.seek_step(self.step + 1)

    def step_back(self) -> None:
        """Undo the last step."""
        if self.step == 0 and self.frames.record.number > 1:
            self._open_generation(self.frames.record.number - 1)
            self.seek_last_step()
        else:
            self.seek_step(self.step - 1)

    def submit_answer(self, rank: int) -> bool:
        """Answer the open question with the individual of `rank`; return whether it is correct."""
        if not self.is_asking:
            return False
        step = self.frames.steps[self.step]
        if is_correct := rank in step.answers:
            self._answered_steps.add(self.step)
        self._feedback = "Right." if is_correct else f"Not #{rank}. {step.hint}"
        return is_correct

    def _open_generation(self, number: int) -> GenerationFrames:
        if self.run is None:
            setup = self._get_setup()
            demes = setup.settings["demes"]
            size = max(POPULATION_SIZE // demes, demes + 2)
            self.run = setup.start_run(population=size, migration_interval=1)
        while len(self.records) <= number:
            self.run.step()
            self.records.append(self.run.start_recording().latest)
        self._frames, self.step, self._feedback = GenerationFrames(self.records[number]), 0, ""
        self._answered_steps: set[int] = set()
        return self._frames

    def _toggle_playing(self) -> None:
        self.is_playing = not self.is_playing
        if self.is_playing:
            self.step_forward()

    def _toggle_quiz(self) -> None:
        self.quiz, self.is_playing, self._feedback = not self.quiz, False, ""

    def render_html(self) -> Html:
        frames, is_asking = self.frames, self.is_asking
        last_step, is_first = len(frames.steps) - 1, self.step == 0 and frames.record.number == 1
        timer = render_tag(
            "span", hidden="", data_seek=self.step + 1, data_delay_ms=_PLAY_INTERVAL_MS
        )
        toolbar = render_toolbar(
            # A disabled button would lose the focus, and with it the arrow keys.
            render_button("‹ Back", "back", class_="gl-idle" * is_first, title="Left arrow key"),
            render_button(
                "Next ›",
                "next",
                class_="gl-primary" + " gl-idle" * is_asking,
                title="Right arrow key",
            ),
            render_button("Pause" if self.is_playing else "Play", "play", not self.quiz),
            render_input("seek", self.step, "range", max=last_step, aria_label="Step"),
            render_tag("span", f"Step {self.step} of {last_step}", class_="gl-count"),
            render_button("Quiz", "quiz", pressed=self.quiz, title="Predict each selection"),
            timer if self.is_playing else "",
        )
        feedback = self._feedback or "Click a row." * is_asking
        return Html(toolbar + frames.render_step(self.step, is_asking, feedback))
