"""A recorded generation as a sequence of steps, each described in one sentence."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gedt_lab.evolution.recording import Birth, GenerationRecord, SelectionEvent
from gedt_lab.formatting import format_count, format_truncated_list
from gedt_lab.views.markup import format_number


class GenerationStep(NamedTuple):
    """One step in the making of a generation."""

    kind: str  # population, survival, selection, crossover, mutation, scoring, guided or result
    sentence: str
    child_count: int  # the individuals of the new generation that are complete
    birth: Birth | None = None
    parent_count: int = 0  # the parents of `birth` that have been selected
    question: str = ""  # for the quiz
    answers: frozenset[int] = frozenset()  # the correct ones, as ranks
    hint: str = ""


def format_fitness(fitness: float) -> str:
    """Format a fitness; that of an invalid individual as a word."""
    return format_number(fitness, ".4g") if np.isfinite(fitness) else "invalid"


def compute_ranks(record: GenerationRecord) -> list[int]:
    """Compute each individual's rank, from 1 for the fittest."""
    return (np.argsort(record.ranking) + 1).tolist()


def list_generation_steps(record: GenerationRecord) -> list[GenerationStep]:
    """List the steps that made `record` from `record.previous`, which must not be None."""
    assert record.previous is not None
    previous, births = record.previous, list(record)
    sentence = f"Generation {previous.number} is ranked by fitness: #1 is the fittest."
    steps = [GenerationStep("population", sentence, 0)]
    for birth in births:
        if birth.operator in ("elite", "migrant"):
            steps.append(_describe_survivor(birth, previous))
        elif birth.parent_indices:
            steps += _iter_child_steps(birth, previous)
    if guided_count := sum(birth.operator == "guided" for birth in births):
        sentence = (
            f"The guided search writes {format_count(guided_count, 'more genome')} from its scan "
            "and its local moves, with no crossover or mutation."
        )
        steps.append(GenerationStep("guided", sentence, len(record)))
    before, after = (format_fitness(one.fitness.max()) for one in (previous, record))
    change = f"stays at {after}" if before == after else f"goes from {before} to {after}"
    sentence = f"Generation {record.number} replaces its parents, and the best fitness {change}."
    return [*steps, GenerationStep("result", sentence, len(record))]


def _describe_survivor(birth: Birth, previous: GenerationRecord) -> GenerationStep:
    rank = compute_ranks(previous)[birth.parent_indices[0]]
    if birth.operator == "migrant":
        sentence = (
            f"#{rank}, the best of another deme, migrates unchanged to deme {birth.deme + 1}."
        )
        return GenerationStep("survival", sentence, birth.index + 1, birth, 1)
    scope = f" in deme {birth.deme + 1}" * (previous.settings.demes > 1)
    sentence = (
        f"#{rank} is an elite{scope}: it is copied unchanged, so that the best is never lost."
    )
    step = GenerationStep("survival", sentence, birth.index + 1, birth, 1)
    if birth.index or scope:
        return step
    question = "One individual, the elite, is copied unchanged. Which?"
    ties = np.flatnonzero(previous.fitness[previous.ranking] == previous.fitness.max()) + 1
    hint = "The elite is the fittest."
    return step._replace(question=question, answers=frozenset(ties.tolist()), hint=hint)


def _iter_child_steps(birth: Birth, previous: GenerationRecord) -> Iterator[GenerationStep]:
    for index, event in enumerate(birth.selections):
        role = f"parent {'AB'[index]}"
        step = GenerationStep("selection", "", birth.index, birth, index + 1)
        yield _describe_selection(step, event, previous, role)
    parent_count = len(birth.parent_indices)
    yield GenerationStep("crossover", _describe_crossover(birth), birth.index, birth, parent_count)
    yield GenerationStep("mutation", _describe_mutation(birth), birth.index, birth, parent_count)
    yield GenerationStep("scoring", _describe_score(birth), birth.index + 1, birth, parent_count)


def _describe_selection(
    step: GenerationStep, event: SelectionEvent, previous: GenerationRecord, role: str
) -> GenerationStep:
    ranks = compute_ranks(previous)
    winner, fitness = f"#{ranks[event.winner]}", previous.fitness[list(event.candidates)]
    entrants = [ranks[index] for index in event.candidates]
    fittest = frozenset(np.array(entrants)[fitness == fitness.max()].tolist())
    if event.method == "tournament":
        drawn = (
            f"A tournament draws {format_truncated_list((f'#{r}' for r in entrants), 8)} at random"
        )
        reason = "is the fittest" if len(fittest) == 1 else "ties for fittest, was drawn first"
        return step._replace(
            sentence=f"{drawn}; {winner} {reason}, and becomes {role}.",
            question=f"{drawn}. Who wins?",
            answers=fittest,
            hint="Of those drawn, the one with the highest fitness wins.",
        )
    if event.probabilities is None:
        sentence = f"Lexicase selection filters on one random sample after another, and {winner} "
        return step._replace(sentence=f"{sentence}is left as {role}.")
    shares, is_shared = np.array(event.probabilities), event.method == "shared-roulette"
    share = shares[list(event.candidates).index(event.winner)]
    return step._replace(
        sentence=f"The roulette wheel stops at {winner}, whose slice is {share:.0%}; "
        f"it becomes {role}.",
        question="The roulette wheel spins. Who is the most likely to be selected?",
        answers=frozenset(np.array(entrants)[shares == shares.max()].tolist()),
        hint="A slice grows with fitness" + ", and is shared among equals" * is_shared + ".",
    )


def _describe_crossover(birth: Birth) -> str:
    if birth.cuts is None:
        return "By chance there is no crossover, so the child starts as a copy of A."
    (first, second), derivation = birth.cuts, birth.parents[0].individual.derivation
    if birth.operator == "one-point":
        unit = "frame" if derivation.slots and not birth.chromosome else "codon"
        scope = f", in chromosome <{birth.chromosome}>" if birth.chromosome else ""
        return (
            f"One-point crossover joins the first {format_count(first, unit)} of A to those of B "
            f"from {unit} {second + 1} onward{scope}."
        )
    rule = f"<{derivation.steps[first].rule.name}>"
    if birth.operator == "subtree":
        return f"Subtree crossover replaces one {rule} of A with one {rule} of B."
    return f"Match crossover follows A up to one {rule}, then B from one {rule} onward."


def _describe_mutation(birth: Birth) -> str:
    positions, individual = birth.mutated_positions, birth.individual
    text = "by chance no codon mutates"
    if positions:
        before = individual.grammar.derive(birth.unmutated_genome).text
        effect = "but not the phenotype" if before == individual.text else "and so the phenotype"
        if set(positions).isdisjoint(step.position for step in individual.derivation.steps):
            effect = "which the mapper never reads"
        numbers = format_truncated_list(position + 1 for position in positions)
        text = f"mutation changes codon{'s' * (len(positions) > 1)} {numbers}, {effect}"
    if birth.duplicated:
        text = f"duplication appends {format_count(len(birth.duplicated), 'codon')}; {text}"
    return f"{text[0].upper()}{text[1:]}."


def _describe_score(birth: Birth) -> str:
    fitness = birth.individual.fitness
    retries = f" (attempt {birth.attempts}: the others were invalid or duplicates)" * (
        birth.attempts > 1
    )
    if not np.isfinite(fitness):
        return f"The child is invalid, so it gets the worst fitness{retries}."
    best = max(parent.individual.fitness for parent in birth.parents)
    relation = "above" if fitness > best else "below" if fitness < best else "equal to"
    parent = "better parent" if len(birth.parent_indices) > 1 else "parent"
    score = format_fitness(fitness)
    return f"The child is mapped and scores {score}, {relation} its {parent}{retries}."
