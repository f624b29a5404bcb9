"""The commands and their options. No numerical library is imported here."""

import argparse
import json
import shlex
from collections.abc import Sequence
from typing import Any, NoReturn

from gedt_lab import __version__
from gedt_lab.estimators.registry import MODEL_KINDS

DEFAULT_DIRECTORY = "~/gedt-lab"
SETTINGS = {  # the estimator's main ones; --set reaches the others
    "grammar": (str, "a bundled grammar's name, or a BNF file (default: one that suits the data)"),
    "search": (str, "guided or classic"),
    "effort": (float, "multiplies the guided search's budget"),
    "population": (int, "individuals in each generation"),
    "generations": (int, "generations to run"),
    "max_depth": (int, "levels of tests in a tree"),
    "fitness": (str, "such as balanced_accuracy, accuracy, auc or f1"),
    "genome": (str, "standard, mcge or leap"),
}
_FILE_HELP = "a table, spreadsheet, PLINK set or VCF"


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gedt-lab: {message}. See {self.prog} --help.\n")


def parse_options(argv: Sequence[str]) -> argparse.Namespace:
    argv = list(argv)
    if not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version")):
        argv.insert(0, "lab")
    parser = Parser(
        prog="gedt-lab",
        description="Evolve decision trees that find gene-gene interactions. "
        "With no command, opens the workbench.",
    )
    parser.add_argument("--version", action="version", version=f"gedt_lab {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, add_options, text in (
        ("lab", _add_lab_options, "open the workbench in JupyterLab"),
        ("run", _add_run_options, "search a data file, validate the result and write a report"),
        ("predict", _add_predict_options, "apply a saved model to new samples"),
        ("simulate", _add_simulate_options, "make a case-control study with a known answer"),
    ):
        add_options(commands.add_parser(name, help=text, description=text[0].upper() + text[1:]))
    options, unknown = parser.parse_known_args(argv)
    if unknown and options.command != "lab":
        commands.choices[options.command].error(f"unknown option {shlex.join(unknown)}")
    if options.command == "run" and not options.overwrite:
        argv.insert(1, "--overwrite")  # when the report is read, the output directory exists
    options.jupyter_arguments, options.command_line = unknown, shlex.join(["gedt-lab", *argv])
    return options


def _add_lab_options(parser: Parser) -> None:
    parser.epilog = "Any other option, such as --no-browser or --port=8890, goes to JupyterLab."
    parser.add_argument(
        *("--folder", "--notebook-dir", "--ServerApp.root_dir"),
        default=DEFAULT_DIRECTORY,
        metavar="DIR",
        help=f"notebooks are copied there, never over your edits (default: {DEFAULT_DIRECTORY})",
    )


def _add_run_options(parser: Parser) -> None:
    parser.usage = "%(prog)s FILE --out DIR [options]\n       %(prog)s --param-file FILE [options]"
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", metavar="FILE", help=_FILE_HELP)
    source.add_argument("--param-file", metavar="FILE", help="an ATHENA parameter file")
    parser.add_argument("--out", metavar="DIR", help="the directory for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results there")
    add = _add_reader_options(parser).add_argument
    add("--outcome", metavar="NAME", help="the outcome's column, if the names do not make it plain")
    add("--case", metavar="VALUE", help="the outcome's value for a case")
    add(
        "--variables",
        nargs="+",
        type=_parse_name,
        metavar="NAME",
        help="the only predictors; ... is the usual ones",
    )
    add("--exclude", nargs="+", metavar="NAME", help="columns to leave out")
    add("--categorical", nargs="+", metavar="NAME", help="columns whose numbers are categories")

    add = parser.add_argument_group("the search").add_argument
    add("--model", choices=MODEL_KINDS, help="the kind of model (default: tree)")
    add("--covariates", nargs="*", metavar="NAME", help="adjust for these (default: all non-SNPs)")
    for name, (kind, description) in SETTINGS.items():
        metavar = "X" if kind is str else "N"
        add(f"--{name.replace('_', '-')}", type=kind, help=description, metavar=metavar)
    add(
        "--set",
        type=_parse_setting,
        action="append",
        metavar="NAME=VALUE",
        help="any other setting",
    )
    add("--seed", type=int, metavar="N", help="one seed gives one result (default: 0)")

    group = parser.add_argument_group("validation")
    add = group.add_mutually_exclusive_group().add_argument
    add("--cv", type=int, metavar="N", help="folds (default: 10, or the smallest class's size)")
    add("--test", metavar="FILE", help="a separate test set, in place of folds")
    add = group.add_mutually_exclusive_group().add_argument
    add("--groups", metavar="NAME", help="a column of groups to keep in one fold (default: FID)")
    add("--no-groups", action="store_true", default=None, help="let folds split families")
    add = group.add_argument
    add("--test-outcome", metavar="NAME", help="--outcome for the test set, if it differs")
    add("--test-case", metavar="VALUE", help="--case for the test set, if it differs")
    add("--test-phenotypes", action="append", metavar="FILE", help="--phenotypes for the test set")
    add("--permutations", type=int, default=0, metavar="N", help="for a p-value; 199 is usual")
    statistics = ("auto", "evidence", "test_score", "consistency")
    add("--statistic", choices=statistics, default="auto", help="what the permutations compare")
    nulls = ("association", "interaction")
    add("--null", choices=nulls, default=nulls[0], help="what the null hypothesis denies")
    add("--jobs", type=int, metavar="N", help="fits at once; -1 for all cores (default: up to 4)")
    add("--scheduler", metavar="ADDRESS", help="send the fits to this Dask cluster")


def _add_reader_options(parser: Parser) -> Any:
    group = parser.add_argument_group("reading the data")
    add = group.add_argument
    add("--phenotypes", action="append", metavar="FILE", help="outcomes or covariates, by ID")
    add("--missing", action="append", metavar="CODE", help="another code for a missing value")
    add("--ids", metavar="NAME", help="the column of sample IDs")
    add("--no-ids", dest="ids", action="store_const", const=False, help="no column holds IDs")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--sheet", metavar="NAME", help="the worksheet")
    return group


def _add_output_options(parser: Parser, description: str) -> None:
    parser.add_argument("--out", metavar="FILE", help=f"{description} (default: standard output)")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def _parse_name(text: str) -> Any:
    return ... if text == "..." else text


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, as in demes=4, not {text}")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:  # not JSON, so a string
        return name.replace("-", "_"), value


def _add_predict_options(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.json from run, or from gl.save")
    parser.add_argument("file", metavar="FILE", help=_FILE_HELP)
    _add_output_options(parser, "the CSV file to write")
    _add_reader_options(parser)


def _add_simulate_options(parser: Parser) -> None:
    add = parser.add_argument
    models = "xor-1 to xor-3, zz-1 to zz-3, ritchie-1 to ritchie-5, or null (default: xor-1)"
    add("model", nargs="?", default="xor-1", metavar="MODEL", help=models)
    _add_output_options(parser, ".csv, .tsv or .txt, with .gz or not")
    for name, count in ("cases", 200), ("controls", 200), ("snps", 100), ("seed", 0):
        add(f"--{name}", type=int, default=count, metavar="N", help=f"(default: {count})")
    add("--frequency", type=float, nargs="+", default=[0.5], metavar="P", help="default: 0.5")
    add("--missing", type=float, default=0.0, metavar="P", help="the share of calls missing")
    add("--error", type=float, default=0.0, metavar="P", help="the share of calls miscalled")
