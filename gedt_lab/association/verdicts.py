"""The verdict on a fitted model: what its evidence supports, in sentences."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gedt_lab.association.interactions import (
    ARTIFACT_VERDICT,
    COVARIATE_VERDICT,
    FINDING_VERDICTS,
    LINKED_VERDICT,
    SCALE_VERDICT,
)
from gedt_lab.formatting import format_count, format_share, format_signed, format_truncated_list
from gedt_lab.protocols import FittedModel
from gedt_lab.scoring.evidence import EXTENSION_MARGIN

# Lower bounds on the log Bayes factor: odds of about 150, 20 and 1 to 1.
_GRADES = {"Strong": 5.0, "Moderate": 3.0, "Weak": 0.0}
_REPORTED_INFLATION = 1.05
_NON_INTERACTION_PHRASES = {
    "main effects": "have main effects, with no clear interaction.",
    "possible interaction": "may interact, but among so many sets that could be chance.",
    LINKED_VERDICT: "are in linkage, so they count as one locus and not as an interaction.",
}


def grade_evidence(evidence: float) -> str:
    """Grade a log Bayes factor as "Strong", "Moderate", "Weak" or "No" evidence."""
    return next((grade for grade, bound in _GRADES.items() if evidence > bound), "No") + " evidence"


def is_finding(evidence: float) -> bool:
    """Whether a log Bayes factor exceeds the weak evidence that noise sometimes gives."""
    return evidence > _GRADES["Moderate"]


def describe_candidate_support(evidence: float, best_smaller_evidence: float) -> str:
    """State why a candidate on the front is not a finding; empty if there is no such reason."""
    if evidence <= 0:
        return "no evidence"
    if evidence <= best_smaller_evidence:
        return "no better"
    return "adds little" if 0 < best_smaller_evidence > evidence - EXTENSION_MARGIN else ""


def exceeds_chance(confusion_counts: np.ndarray) -> bool:
    """Whether balanced accuracy is over two standard errors above that of random predictions.

    `confusion_counts` has the shape [true class, predicted class].
    """
    sizes = confusion_counts.sum(axis=1)
    present = sizes > 0
    shares = (confusion_counts.sum(axis=0) / sizes.sum())[present]
    standard_error = np.sqrt((shares * (1 - shares)) @ (1 / sizes[present])) / present.sum()
    recalls = confusion_counts.diagonal()[present] / sizes[present]
    return bool(recalls.mean() > shares.mean() + 2 * standard_error)


def describe_model(model: FittedModel) -> list[str]:
    """Write the verdict on a fitted model.

    Parameters
    ----------
    model : FittedModel
        A fitted tree or network estimator.

    Returns
    -------
    list of str
        A headline, then the sentences that qualify it.
    """
    sentences = _describe_evidence(model)
    strongest = max(model.front_.values(), key=lambda candidate: candidate.evidence)
    if model.search == "classic":
        if is_finding(strongest.evidence) and strongest.evidence > model.evidence_:
            sentences.append(
                f"The candidate on {format_truncated_list(strongest.variables)} has more "
                f"evidence, {format_signed(strongest.evidence)}."
            )
        elif model.evidence_ <= 0:
            sentences.append(
                "The classic search often misses interactions; the guided one looks for them."
            )
    return (
        sentences
        + _describe_doubts(model)
        + describe_adjustment(model)
        + _describe_limitations(model)
    )


def describe_adjustment(model: Any) -> list[str]:
    """State what the genetic findings of a fitted model are conditional on, in sentences."""
    adjustment, inflation = model.adjustment_, model.inflation_
    terms, sentences = [], []
    if adjustment.covariates:
        terms.append(_format_covariates(adjustment.covariates))
    if adjustment.component_count:
        terms.append(
            f"ancestry ({format_count(adjustment.component_count, 'principal component')})"
        )
    if terms:
        sentences.append(f"Genetic findings are adjusted for {' and for '.join(terms)}.")
    if max(inflation.values()) >= _REPORTED_INFLATION:
        sentences.append(
            f"Test statistics were inflated, and were divided by {inflation[1]:.2f} for main "
            f"effects and by {inflation[2]:.2f} for interactions."
        )
    if adjustment.duplicate_count:
        duplicates = format_count(adjustment.duplicate_count, "duplicate sample")
        sentences.append(f"The evidence leaves out {duplicates}.")
    return [*sentences, *adjustment.notes]


def _format_covariates(names: Sequence[str]) -> str:
    return f"the covariate{'s' * (len(names) > 1)} {format_truncated_list(names)}"


def _group_weaker_variables(model: Any) -> dict[str, list[str]]:
    """Group by grade the variables whose best finding has a lower grade than the whole model."""
    rows = model.interactions_.itertuples() if hasattr(model, "interactions_") else []
    findings = [row for row in rows if row.verdict in FINDING_VERDICTS]
    groups: dict[str, list[str]] = {}
    for name in model.variables_:
        own = max((row.added for row in findings if name in row.variables), default=np.inf)
        is_weaker = own < model.evidence_ and grade_evidence(own) != grade_evidence(model.evidence_)
        if is_weaker and name not in model.adjustment_.covariates:
            groups.setdefault(grade_evidence(own), []).append(name)
    return groups if sum(map(len, groups.values())) < len(model.variables_) else {}


def _format_variables(model: Any, excluded: Collection[str]) -> str:
    """List the model's variables, with one name per locus and covariates named as such."""
    names = [name for name in model.variables_ if name not in excluded]
    covariates = [name for name in names if name in model.adjustment_.covariates]
    by_locus: dict[str, list[str]] = {}
    for name in names:
        if name not in covariates:
            by_locus.setdefault(model.loci_.get(name, name), []).append(name)
    loci = [
        f"the locus of {first} (with {', '.join(rest)})" if rest else first
        for first, *rest in by_locus.values()
    ]
    parts = [loci and format_truncated_list(loci), covariates and _format_covariates(covariates)]
    return ", and for ".join(part for part in parts if isinstance(part, str))


def _describe_doubts(model: Any) -> list[str]:
    """Report what looks like a genetic finding but is not claimed as one."""
    sentences, covariates = [], set(model.adjustment_.covariates)
    rows = list(model.interactions_.itertuples()) if hasattr(model, "interactions_") else []
    if model.search == "classic" and model.evidence_ > 0 and covariates:
        columns = model.phenotype_.columns
        snps = [name for name in model.variables_ if columns[name].kind == "snp"]
        if unsupported := [name for name in snps if name not in covariates | model.loci_.keys()]:
            sentences.append(f"There is no evidence for {format_truncated_list(unsupported)}.")
    has_finding = any(
        row.verdict in FINDING_VERDICTS and set(row.variables) - covariates for row in rows
    )
    if rows and model.variables_ and set(model.variables_) <= covariates and not has_finding:
        sentences.append("No SNP has evidence beyond the covariates.")
    if scaled := select_findings(model, SCALE_VERDICT):
        sentences.append(
            "These interact on the trait's own scale but not on its ranks, so a transformation "
            f"may remove the interaction: {_format_sets(scaled)}."
        )
    if errors := [row for row in rows if row.verdict == ARTIFACT_VERDICT]:
        errors = [row for row in errors if row.order == min(other.order for other in errors)]
        sentences.append(
            "Missing calls depend on the outcome here, so these are likely genotyping errors and "
            f"are not claimed: {_format_sets(errors)}."
        )
    return sentences


def _describe_evidence(model: FittedModel) -> list[str]:
    evidence, noun = model.evidence_, model.phenotype_.noun
    if not model.variables_:
        return [
            "No evidence that any variable predicts the outcome.",
            "Nothing beat a constant prediction. The candidates are the best that were tried, "
            "not findings.",
        ]
    if evidence <= 0:
        score = model.best_.training_score
        text = (
            f"balanced accuracy of {format_share(score, 1)}"
            if model.phenotype_.classes
            else f"R² of {score:.3f}"
        )
        return [
            f"No evidence for this {noun}.",
            f"Its {text} on the training samples does not make up for its size: a search can "
            "fit noise too.",
        ]
    names = format_truncated_list(model.variables_)
    weaker, subject = _group_weaker_variables(model), f"this {noun} as a whole"
    if model.search == "guided":
        subject = _format_variables(model, [name for group in weaker.values() for name in group])
    if is_finding(evidence):
        sentences = _describe_findings(model, f"{grade_evidence(evidence)} for {subject}.")
    else:
        sentences = [f"Weak evidence for {subject}: it may be chance."]
        sentences.append("Check it with a permutation test.")
    sentences += [f"{grade} for {format_truncated_list(group)}." for grade, group in weaker.items()]
    sentences.append(f"The {noun}'s log odds against no effect are {format_signed(evidence)}.")
    if model.search == "classic":
        sentences.append(f"It uses {names}; a classic search may keep variables that add nothing.")
    return sentences


def select_findings(model: FittedModel, verdict: str) -> list[Any]:
    """The rows of `interactions_` that have this verdict and more than weak added evidence."""
    rows = model.interactions_.itertuples() if hasattr(model, "interactions_") else []
    return [row for row in rows if row.verdict == verdict and is_finding(row.added)]


def omits_findings(model: FittedModel) -> bool:
    """Whether the model leaves out a variable of a finding, or a covariate that has an effect."""
    verdicts = ("interaction", SCALE_VERDICT, "main effect", COVARIATE_VERDICT)
    rows = [row for verdict in verdicts for row in select_findings(model, verdict)]
    return any(not set(row.variables) <= set(model.variables_) for row in rows)


def _describe_findings(model: FittedModel, headline: str) -> list[str]:
    """Describe the kind of effect in the model, and the findings that it omits."""
    used, noun, sentences = set(model.variables_), model.phenotype_.noun, []
    interactions = select_findings(model, "interaction")
    included = [row for row in interactions if set(row.variables) <= used]
    if omitted := [row for row in interactions if row not in included]:
        first, *others = omitted
        headline += (
            f" {grade_evidence(first.added)} also for the interaction {_format_sets([first])}."
        )
        sentences.append(f"The {noun} does not hold that interaction.")
        if others:
            sentences.append(f"These interact too: {_format_sets(others)}.")
    subject = f"The {noun}'s own variables" if sentences else "They"
    if any(row.order == len(used) for row in included):
        sentences.append(f"{subject} interact: their main effects do not explain it.")
    elif included:
        sentences.append(f"Within the {noun}, these interact: {_format_sets(included)}.")
    else:
        for verdict, phrase in _NON_INTERACTION_PHRASES.items():
            if any(set(row.variables) == used for row in select_findings(model, verdict)):
                sentences.append(f"{subject} {phrase}")
    main_effects = select_findings(model, "main effect")
    if omitted := [row for row in main_effects if row.variables[0] not in used]:
        sentences.append(
            f"These have main effects that the {noun} leaves out: {_format_sets(omitted)}."
        )
    if omitted or len(included) < len(interactions):
        kind = "Classifier" if model.phenotype_.classes else "Regressor"
        sentences.append(f"AdditiveGEDT{kind} fits a tree for each finding.")
    return [headline, *sentences]


def _format_sets(rows: Sequence[Any]) -> str:
    return format_truncated_list([" × ".join(row.variables) for row in rows], 3)


def _describe_limitations(model: FittedModel) -> list[str]:
    """Report an interrupted search and an incomplete scan of pairs."""
    sentences = []
    if model.interrupted_:
        generations = format_count(len(model.history_), "generation")
        sentences.append(f"The search was interrupted after {generations}.")
    if (share := model.coverage_.get(2, 1.0)) < 1:
        percent = f"{min(share, 0.99):.0%}" if share >= 0.01 else f"{share:.2%}"
        advice = "" if model.interrupted_ else " Increase effort to search more."
        sentences.append(
            f"Only {percent} of all pairs were searched, so one may have been missed.{advice}"
        )
    return sentences
