"""Simulates cohorts with linkage, ancestry, families and covariates, whose true model is known."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.frames import BLOCK_CELLS
from gedt_lab.datasets.limits import check_size
from gedt_lab.datasets.sample_metadata import SharedDict
from gedt_lab.errors import DataError

_NEIGHBOUR_CORRELATION = 0.95  # of the latent normal variables behind adjacent alleles in a block
_AUTOSOME_COUNT, _SNP_SPACING, _BLOCK_SPACING = 22, 5_000, 2_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SimulatedCohort(Dataset):
    """A `Dataset` with the truth behind it.

    Attributes
    ----------
    effects : list of tuple
        The SNP of each main effect, then the two SNPs of each product.
    linear_predictor : pandas.Series
        Each sample's true log odds, or the true mean of its trait.
    population, family : pandas.Series
        Each sample's population and sibship, numbered from 0. Neither is a column of `X`.
    """

    effects: list[tuple[str, ...]] = field(default_factory=list)
    linear_predictor: pd.Series
    population: pd.Series
    family: pd.Series


@dataclass(frozen=True)
class _CohortDesign:
    samples: int = 2000
    snps: int = 300
    _: KW_ONLY
    block_size: int = 1
    populations: int = 1
    fst: float = 0.03
    family_size: int = 1
    duplicates: float = 0.0
    x_snps: int = 0
    missing: float = 0.0
    age: float | None = None
    sex: float | None = None
    main_effects: Sequence[float] = ()
    products: Sequence[float] = ()
    polygenic: float = 0.0
    ancestry_effect: float = 0.0
    family_effect: float = 0.0
    prevalence: float = 0.3
    quantitative: bool = False

    def __post_init__(self) -> None:
        for name in ("samples", "snps", "block_size", "populations", "family_size", "x_snps"):
            value, minimum = getattr(self, name), int(name != "x_snps")
            if not isinstance(value, int | np.integer) or value < minimum:
                raise DataError(f"{name} must be an integer of at least {minimum}; got {value!r}.")
        for name in ("fst", "duplicates", "missing", "prevalence"):
            value, allows_zero = getattr(self, name), name != "prevalence"
            if not isinstance(value, int | float) or not (
                0 < value < 1 or (allows_zero and not value)
            ):
                raise DataError(f"{name} must be a fraction between 0 and 1; got {value!r}.")
        check_size(self.samples, self.snps + self.x_snps)
        if self.causal_count > self.snps // self.block_size:
            raise DataError(
                f"main_effects and products need {self.causal_count} linkage blocks, but "
                f"snps={self.snps} and block_size={self.block_size} give fewer."
            )

    @property
    def causal_count(self) -> int:
        return len(self.main_effects) + 2 * len(self.products)


def simulate_cohort(
    samples: int = 2000, snps: int = 300, *, random_state: Any = None, **design: Any
) -> SimulatedCohort:
    """Simulate a cohort. Effects are per standard deviation of their term, and add up.

    They are in log odds, or for a quantitative trait in standard deviations of its noise.

    Parameters
    ----------
    samples, snps : int
        The number of rows, and of autosomal SNPs. Allele frequencies are from 0.05 to 0.5.
    random_state : int or Generator, optional
    main_effects, products : sequence of float, default ()
        The effects of additive SNPs, and of centred products of two SNPs. Each causal SNP is in a
        block of its own, and has an allele frequency of at least 0.2.
    polygenic : float, default 0
        The effect of a score to which every autosomal SNP contributes.
    age, sex : float, optional
        Adds that column to `X`, with this effect.
    block_size : int, default 1
        SNPs per linkage block.
    populations, fst, ancestry_effect : default 1, 0.03 and 0
        The number of populations, their divergence (Balding-Nichols), and their effect.
    family_size, family_effect : default 1 and 0
        Full siblings per family, and the effect of the environment that they share.
    duplicates : float, default 0
        The fraction of rows that are copies of other rows.
    x_snps : int, default 0
        Further SNPs on the X chromosome, which are coded 0 or 2 in males.
    missing : float, default 0
        The fraction of calls that are missing.
    prevalence : float, default 0.3
        The expected fraction of cases.
    quantitative : bool, default False
        Whether the outcome is the linear predictor plus standard normal noise.

    Returns
    -------
    SimulatedCohort
    """
    config, rng = _CohortDesign(samples, snps, **design), np.random.default_rng(random_state)
    family = np.arange(samples) // config.family_size
    population = rng.integers(config.populations, size=family[-1] + 1)[family]
    is_male = rng.random(samples) < 0.5
    blocks = rng.choice(snps // config.block_size, config.causal_count, replace=False)
    causal = blocks * config.block_size + rng.integers(config.block_size, size=len(blocks))
    frequencies = rng.uniform(0.05, 0.5, snps + config.x_snps)
    frequencies[causal] = rng.uniform(0.2, 0.5, len(causal))
    calls = _draw_genotypes(config, frequencies, population, is_male, rng)
    singles, pairs = np.split(causal, [len(config.main_effects)])
    effects = [*singles[:, None], *np.sort(pairs.reshape(-1, 2))]
    age = rng.normal(55, 10, samples).round(1)
    terms = [
        (config.age or 0, age),
        (config.sex or 0, is_male),
        (config.ancestry_effect, population),
        (config.family_effect, rng.normal(size=samples)[family]),
        (config.polygenic, rng.normal(size=snps) @ calls[:snps] if config.polygenic else age),
    ]
    for size, rows in zip([*config.main_effects, *config.products], effects, strict=True):
        terms.append((size, np.prod([_standardize(calls[row]) for row in rows], axis=0)))
    predictor = np.sum([size * _standardize(values) for size, values in terms], axis=0)
    if config.quantitative:
        outcome = pd.Series(predictor + rng.normal(size=samples), name="trait")
    else:
        predictor += _solve_intercept(predictor, config.prevalence)
        outcome = pd.Series((rng.random(samples) < expit(predictor)).astype(int), name="status")
    rows, copy_count = np.arange(samples), int(config.duplicates * samples)
    rows[samples - copy_count :] = rng.choice(
        samples - copy_count, copy_count, 2 * copy_count > samples
    )
    covariates = {"age": age[rows], "sex": np.where(is_male[rows], "M", "F")}
    X = _build_frame(config, calls[:, rows] if copy_count else calls, covariates, rng)
    return SimulatedCohort(
        X,
        pd.Series(outcome.to_numpy()[rows], name=outcome.name),
        name="Simulated cohort",
        causal=X.columns[causal].tolist(),
        effects=[tuple(X.columns[effect]) for effect in effects],
        linear_predictor=pd.Series(predictor[rows], name="linear_predictor"),
        population=pd.Series(population[rows], name="population"),
        family=pd.Series(family[rows], name="family"),
    )


def _standardize(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _solve_intercept(predictor: np.ndarray, prevalence: float) -> float:
    low, high = -50.0, 50.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if expit(predictor + middle).mean() < prevalence else (low, middle)
        )
    return middle


def _draw_genotypes(
    config: _CohortDesign,
    frequencies: np.ndarray,
    population: np.ndarray,
    is_male: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw int8 [SNP, sample]. Each sibling inherits whole blocks from two shared parents."""
    by_population = frequencies[:, None]
    if config.populations > 1 and config.fst:
        precision = 1 / config.fst - 1
        sizes = len(frequencies), config.populations
        by_population = rng.beta(by_population * precision, (1 - by_population) * precision, sizes)
    thresholds = np.broadcast_to(ndtri(by_population), (len(frequencies), config.populations))
    calls = np.empty((len(frequencies), config.samples), np.int8)
    size, family = config.block_size, np.arange(config.samples) // config.family_size
    step = size * max(1, BLOCK_CELLS // (4 * size * config.samples))
    for start in range(0, len(calls), step):
        limits = thresholds[start : start + step][:, population]
        block_count, haplotype_count = -(-len(limits) // size), min(config.family_size, 2)
        shape = 2, block_count, size, haplotype_count * (family[-1] + 1)
        latent = rng.standard_normal(shape, np.float32)
        for index in range(1, size):
            latent[:, :, index] *= np.sqrt(1 - _NEIGHBOUR_CORRELATION**2)
            latent[:, :, index] += _NEIGHBOUR_CORRELATION * latent[:, :, index - 1]
        if haplotype_count > 1:
            inherited = 2 * family + rng.integers(2, size=(2, block_count, 1, config.samples))
            latent = np.take_along_axis(latent, inherited, axis=3)
        maternal, paternal = latent.reshape(2, -1, config.samples)[:, : len(limits)] < limits
        is_x = np.arange(start, start + len(limits))[:, None] >= config.snps
        paternal = np.where(is_x & is_male, maternal, paternal)
        calls[start : start + step] = np.add(maternal, paternal, dtype=np.int8)
    return calls


def _build_frame(
    config: _CohortDesign,
    calls: np.ndarray,
    covariates: dict[str, np.ndarray],
    rng: np.random.Generator,
) -> pd.DataFrame:
    if config.missing:
        calls = calls.astype(np.float32)
        for snp in calls:
            snp[rng.random(len(snp)) < config.missing] = np.nan
    indices = np.arange(len(calls))
    names, blocks = [f"rs{index + 1}" for index in indices], indices // config.block_size
    chromosomes = (1 + blocks * _AUTOSOME_COUNT // (blocks[config.snps - 1] + 1)).astype(str)
    chromosomes[config.snps :] = "X"
    positions = blocks * _BLOCK_SPACING + (indices % config.block_size + 1) * _SNP_SPACING
    X = pd.DataFrame(calls.T, columns=names, copy=False)
    for name, values in covariates.items():
        if getattr(config, name) is not None:
            X[name] = values
    X.attrs["variants"] = SharedDict(
        zip(names, zip(chromosomes.tolist(), positions.tolist(), strict=True), strict=True)
    )
    return X
