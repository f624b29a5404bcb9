"""Converts an ATHENA parameter file to data, an estimator and validation settings."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.colors import to_hex

from gedt_lab.datasets import Dataset, read_athena
from gedt_lab.errors import DataError, GrammarError, suggest_name
from gedt_lab.estimators.networks import GENNClassifier, GENNRegressor, NetworkEstimator
from gedt_lab.formatting import format_truncated_list
from gedt_lab.grammar import Grammar
from gedt_lab.networks import Network

MAX_BYTES = 10_000_000  # of a parameter file or a colour map
Parameters = dict[str, Any]


def _create_integer_parser(minimum: int) -> Callable[[str], int]:
    def parse_value(value: str) -> int:
        if not re.fullmatch("[0-9]{1,18}", value) or int(value) < minimum:
            raise ValueError(f"a whole number of at least {minimum}")
        return int(value)

    return parse_value


def _parse_probability(value: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value) or float(value) > 1:
        raise ValueError("a number from 0 to 1")
    return float(value)


def _create_choice_parser(*unchanged: str, **translated: Any) -> Callable[[str], Any]:
    """Return a parser for an enumerated value; `translated` maps ATHENA's names to ours."""
    choices = {word: word for word in unchanged} | translated

    def parse_value(value: str) -> Any:
        if (word := value.lower().replace("-", "_")) not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return choices[word]

    return parse_value


def _parse_depth_schedule(value: str) -> dict[int, int]:
    if not re.fullmatch(r"\d{1,9}\s*=\s*\d{1,9}([\s,]+\d{1,9}\s*=\s*\d{1,9})*", value):
        raise ValueError("pairs of generation=depth, such as 0=12,20=16")
    return {
        int(generation): int(depth) for generation, depth in re.findall(r"(\d+)\s*=\s*(\d+)", value)
    }


_parse_boolean = _create_choice_parser(
    true=True, false=False, yes=True, no=False, **{"1": True, "0": False}
)
_parse_crossover = _create_choice_parser("match", onepoint="one-point", block="subtree")
_DATA_FILE_KEYS = ("OUTCOME_FILE", "GENO_FILE", "CONTIN_FILE")
_FILE_KEYS = (
    *_DATA_FILE_KEYS,
    *(f"TEST_{key}" for key in _DATA_FILE_KEYS),
    "GRAMMAR_FILE",
    "COLOR_MAP_FILE",
)
_SYNONYMS = {"GENERATIONS": "GENS", "POPULATION_SIZE": "POP_SIZE", "NELITE": "ELITE_SIZE"}
# Key -> (value parser, ATHENA's default).
KEYS: Mapping[str, tuple[Callable[[str], Any], Any]] = {
    **dict.fromkeys((*_FILE_KEYS, "OUTCOME", "MISSING"), (str, None)),
    "OUT": (str, "athena_results"),
    "INCLUDEDVARS": (str.split, None),
    "DROP_FRACT": (_parse_probability, 0.05),
    "GENO_ENCODE": (_create_choice_parser("additive", "raw", add_quad="ott", none="raw"), "raw"),
    "SCALE_CONTIN": (_parse_boolean, False),
    "SCALE_OUTCOME": (_parse_boolean, False),
    "CV": (_create_integer_parser(1), 5),
    "RANDOM_SEED": (_create_integer_parser(0), 12345),
    "FITNESS": (
        _create_choice_parser(
            balanced_acc="balanced_accuracy",
            auc="auc",
            auprc="average_precision",
            f1_score="f1",
            r_squared="r2",
        ),
        "balanced_accuracy",
    ),
    "POP_SIZE": (_create_integer_parser(2), 250),
    "GENS": (_create_integer_parser(0), 50),
    "SELECTION": (
        _create_choice_parser("tournament", "lexicase", epsilon_lexicase="epsilon-lexicase"),
        "tournament",
    ),
    "P_CROSSOVER": (_parse_probability, 0.8),
    "P_MUT": (_parse_probability, 0.01),
    "CROSSOVER": (_parse_crossover, "one-point"),
    "CROSSOVER2": (_parse_crossover, None),
    "GEN_CROSS_SWITCH": (_create_integer_parser(0), None),
    "ELITE_SIZE": (_create_integer_parser(0), 1),
    "HOF_SIZE": (_create_integer_parser(1), None),
    "GENOME_TYPE": (_create_choice_parser("standard", "mcge", "leap"), "standard"),
    "CODON_SIZE": (_create_integer_parser(1), None),
    "CODON_CONSUMPTION": (_create_choice_parser("eager", "lazy"), "eager"),
    "INIT": (_create_choice_parser("sensible", "random"), "sensible"),
    "MIN_INIT_TREE_DEPTH": (_create_integer_parser(1), 7),
    "MAX_INIT_TREE_DEPTH": (_create_integer_parser(1), 11),
    "MAX_DEPTH": (_create_integer_parser(1), 100),
    "MIN_INIT_GENOME_LENGTH": (_create_integer_parser(1), 50),
    "MAX_INIT_GENOME_LENGTH": (_create_integer_parser(1), 250),
    "GENS_MIGRATE": (_create_integer_parser(1), 25),
    "MAX_DEPTH_GENS": (_parse_depth_schedule, {}),
}
_IGNORED_KEY_NOTES = {
    "CODON_SIZE": "CODON_SIZE has no effect: codons are always 32 bits wide.",
    "HOF_SIZE": "HOF_SIZE has no effect: the best network for each number of variables is kept.",
}


class AthenaJob(NamedTuple):
    data: Dataset  # its notes say where the run departs from the file
    test: Dataset | None  # held out, in place of folds
    estimator: NetworkEstimator
    cv: int  # 1 trains on every sample and tests on none
    scoring: str  # a scikit-learn scorer's name
    seed: int
    out: str
    colours: dict[str, str]  # by variable

    def draw(self, network: Network) -> Any:
        return network.to_graphviz(self.colours)


def read_parameters(path: str | PathLike[str]) -> AthenaJob:
    """Read an ATHENA parameter file and the files that it names, without fitting.

    Parameters
    ----------
    path : path-like
        The parameter file. Paths in it are relative to the working directory or, if absent
        there, to its own directory.

    Returns
    -------
    AthenaJob
        The data, the unfitted estimator and the validation settings.
    """
    parameters = _parse_parameter_file(Path(path))
    estimator = _build_estimator(parameters)
    estimator.check_settings()  # before a long read
    colours = _read_colour_map(parameters["COLOR_MAP_FILE"]) if parameters["COLOR_MAP_FILE"] else {}
    data = _drop_incomplete_columns(
        _read_dataset(parameters, "", parameters["INCLUDEDVARS"]), parameters["DROP_FRACT"]
    )
    test = None
    if any(parameters[f"TEST_{key}"] for key in _DATA_FILE_KEYS):
        test = _read_dataset(parameters | {"OUTCOME": data.y.name}, "TEST_", list(data.X))
    notes = [note for key, note in _IGNORED_KEY_NOTES.items() if parameters[key]]
    if isinstance(estimator, GENNRegressor) and not estimator.scale_outcome:
        outcome = data.y
        if outcome.dtype.kind in "iuf" and not outcome.between(0, 1).all():
            estimator.scale_outcome = True
            notes.append(
                "The outcome goes beyond 0 to 1, so it is scaled in spite of SCALE_OUTCOME. "
                "Predictions are in its own units."
            )
    data = replace(data, notes=[*data.notes, *notes])
    scoring = "roc_auc" if parameters["FITNESS"] == "auc" else parameters["FITNESS"]
    seed = parameters["RANDOM_SEED"]
    return AthenaJob(
        data, test, estimator, parameters["CV"], scoring, seed, parameters["OUT"], colours
    )


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than the limit for settings, {MAX_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None


def _parse_parameter_file(path: Path) -> Parameters:
    parameters: Parameters = {}
    for number, line in enumerate(_read_lines(path), 1):
        if not (line := re.sub(r"(^|\s)#.*", "", line).strip()):
            continue
        raw_key, colon, value = (part.strip() for part in line.partition(":"))
        location, key = (
            f"{path.name}, line {number}",
            _SYNONYMS.get(raw_key.upper(), raw_key.upper()),
        )
        if not colon:
            raise DataError(f"{location}: a line is KEY: value, not {line[:60]!r}.")
        if key not in KEYS:
            hint = suggest_name(raw_key, [*KEYS, *_SYNONYMS])
            raise DataError(f"{location}: there is no key {raw_key[:60]}.{hint}")
        if key in parameters:
            raise DataError(f"{location}: {key} has been set already.")
        if not (value := re.sub(r"""^(["'])(.*)\1$""", r"\2", value)):
            raise DataError(f"{location}: {raw_key} has no value.")
        if value == "None":  # ATHENA's way to leave a key at its default
            continue
        try:
            parameters[key] = KEYS[key][0](value)
        except ValueError as expected:
            raise DataError(
                f"{location}: {raw_key} takes {expected}, not {value[:60]!r}."
            ) from None
        if key in _FILE_KEYS:
            candidates = (Path(value).expanduser(), path.parent / value)
            parameters[key] = next(
                (candidate for candidate in candidates if candidate.is_file()), None
            )
            if parameters[key] is None:
                raise DataError(f"{location}: there is no file {value}.")
    if ("CROSSOVER2" in parameters) != ("GEN_CROSS_SWITCH" in parameters):
        raise DataError(f"{path.name}: CROSSOVER2 and GEN_CROSS_SWITCH each need the other.")
    return {key: default for key, (_, default) in KEYS.items()} | parameters


def _build_estimator(parameters: Parameters) -> NetworkEstimator:
    depths = {0: parameters["MAX_DEPTH"]} | parameters["MAX_DEPTH_GENS"]
    schedule = {
        generation: {"derivation_depth": depth}
        for generation, depth in depths.items()
        if generation
    }
    if parameters["CROSSOVER2"]:
        schedule.setdefault(parameters["GEN_CROSS_SWITCH"] + 1, {})["crossover"] = parameters[
            "CROSSOVER2"
        ]
    minimum, maximum = parameters["MIN_INIT_TREE_DEPTH"], parameters["MAX_INIT_TREE_DEPTH"]
    try:
        grammar = parameters["GRAMMAR_FILE"] and Grammar.load(parameters["GRAMMAR_FILE"])
    except GrammarError as error:
        raise GrammarError(f"{parameters['GRAMMAR_FILE']}: {error}") from None
    settings: Parameters = {
        "search": "classic",
        "population": parameters["POP_SIZE"],
        "generations": parameters["GENS"] + 1,  # ATHENA does not count the first, random one
        "max_depth": max(depths.values()),  # so that only the derivation's depth is a limit
        "derivation_depth": depths[0],
        "fitness": parameters["FITNESS"],
        "encoding": parameters["GENO_ENCODE"],
        "scale_inputs": parameters["SCALE_CONTIN"],
        "genome": parameters["GENOME_TYPE"],
        "wraps": 0,
        "consumption": parameters["CODON_CONSUMPTION"],
        "initialisation": parameters["INIT"],
        "initial_depth": (min(minimum, depths[0]), min(maximum, depths[0])),
        "initial_length": (
            parameters["MIN_INIT_GENOME_LENGTH"],
            parameters["MAX_INIT_GENOME_LENGTH"],
        ),
        "selection": parameters["SELECTION"],
        "tournament_size": 2,
        "crossover": parameters["CROSSOVER"],
        "crossover_rate": parameters["P_CROSSOVER"],
        "mutation_rate": parameters["P_MUT"],
        "duplication_rate": 0.0,
        "elites": parameters["ELITE_SIZE"],
        "migration_interval": parameters["GENS_MIGRATE"],
        "schedule": schedule or None,
        "random_state": parameters["RANDOM_SEED"],
    }
    if parameters["FITNESS"] == "r2":
        return GENNRegressor(grammar, scale_outcome=parameters["SCALE_OUTCOME"], **settings)
    return GENNClassifier(grammar, **settings)


def _read_dataset(parameters: Parameters, prefix: str, variables: list[str] | None) -> Dataset:
    outcome, genotypes, continuous = (parameters[prefix + key] for key in _DATA_FILE_KEYS)
    if not outcome or not (genotypes or continuous):
        raise DataError(
            f"The parameter file needs {prefix}OUTCOME_FILE, and {prefix}GENO_FILE or "
            f"{prefix}CONTIN_FILE."
        )
    missing, column = parameters["MISSING"], parameters["OUTCOME"]
    return read_athena(outcome, genotypes, continuous, missing, column=column, variables=variables)


def _drop_incomplete_columns(data: Dataset, maximum: float) -> Dataset:
    """Drop the continuous inputs that are missing too often. As in ATHENA, SNPs are kept."""
    continuous = data.X.select_dtypes(exclude=["int8", "float16", "float32"])
    dropped = continuous.columns[continuous.isna().mean() > maximum].tolist()
    if len(dropped) == data.X.shape[1]:
        raise DataError(
            f"Every variable is missing in more than DROP_FRACT ({maximum}) of the samples."
        )
    if not dropped:
        return data
    names = format_truncated_list(dropped)
    note = f"Left out, as missing in more than DROP_FRACT ({maximum}) of the samples: {names}."
    return replace(data, X=data.X.drop(columns=dropped), notes=[*data.notes, note])


def _read_colour_map(path: Path) -> dict[str, str]:
    """Each line is a category, its colour, and its variables. A header is optional."""
    colours: dict[str, str] = {}
    for number, line in enumerate(_read_lines(path), 1):
        parts = re.split(r"\t+" if "\t" in line.strip() else r"[\s,]+", line.strip(), maxsplit=2)
        _, colour, names = [*parts, "", ""][:3]
        if not line.strip() or line.startswith("#") or colour.lower() in ("color", "colour"):
            continue
        try:
            colours |= dict.fromkeys(names.replace(",", " ").split(), to_hex(colour.lower()))
        except ValueError:
            raise DataError(
                f"{path.name}, line {number}: {colour[:30]!r} is not a colour. A line is a "
                "category, a colour such as lightblue or #56b4e9, and names of variables."
            ) from None
    return colours
