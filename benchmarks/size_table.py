"""Shared by the benchmarks whose columns are data sizes."""

from collections.abc import Callable, Sequence

from common import print_table


def print_size_table(
    title: str, measure: Callable[[str], dict[str, float]], sizes: Sequence[str], format_spec: str
) -> None:
    """Print a column for each size, such as 3000x5000, and a row for each key of its result."""
    columns = list(map(measure, sizes))
    rows = ([name, *(format(one[name], format_spec) for one in columns)] for name in columns[0])
    print_table([title, *(size.replace("x", " × ") for size in sizes)], rows)
