"""A quiz on a derivation: the student selects each production."""

from gedt_lab.grammar import Derivation
from gedt_lab.views.markup import Html, render_tag


class Quiz:
    """The questions of one derivation, in order. Only a first attempt scores."""

    def __init__(self, derivation: Derivation) -> None:
        self._steps = derivation.steps
        # Each question is identified by the count of steps up to and including its own.
        self._questions = [n for n, s in enumerate(self._steps, 1) if len(s.rule.alternatives) > 1]
        self._solved_count = 0
        self._first_attempts: dict[int, bool] = {}
        self._feedback: tuple[int, Html] = 0, Html()

    @property
    def open_question(self) -> int | None:
        """The step count of the first unsolved question; no later step may be shown."""
        return next(iter(self._questions[self._solved_count :]), None)

    @property
    def score(self) -> tuple[int, int]:
        """The counts of questions answered correctly at the first attempt, and attempted."""
        return sum(self._first_attempts.values()), len(self._first_attempts)

    def submit_answer(self, answer: int | str) -> bool:
        """Answer with an alternative's index or, given a string, its index or its text."""
        if (question := self.open_question) is None:
            return False
        step, text = self._steps[question - 1], " ".join(str(answer).split())
        accepted = {str(step.choice)}
        if isinstance(answer, str) and not text.isdecimal():
            accepted = {" ".join(str(step.alternative).split()).casefold()}
            accepted |= {name.strip("`") for name in accepted}
        is_correct = text.casefold() in accepted
        self._first_attempts.setdefault(question, is_correct)
        self._solved_count += is_correct
        hint = f"Divide {step.codon} by {len(step.rule.alternatives)}: what remains?"
        feedback = "✓ Right." if is_correct else f"✕ Not {text}. {hint}"
        css_class = "gl-correct" if is_correct else "gl-incorrect"
        self._feedback = question, render_tag("span", feedback, class_=css_class)
        return is_correct

    def get_feedback(self, step_count: int) -> Html:
        """Get the feedback on the last answer, if it was given at `step_count`."""
        question, feedback = self._feedback
        return feedback if question == step_count else Html()

    def describe_score(self) -> str:
        correct_count, attempted_count = self.score
        prefix = "Score" if self.open_question else "Final score"
        return f"{prefix}: {correct_count} of {attempted_count}"
