"""Size limits for data that is read or simulated, checked before it is loaded."""

from gedt_lab.errors import DataError

MAX_SAMPLES = 5_000_000
MAX_VARIABLES = 2_000_000
MAX_VALUES = 2_000_000_000
MAX_TABLE_VALUES = 300_000_000  # a table's cells take far more memory than packed calls
MAX_TEXT_BYTES = 2 * 10**9  # of a table or .ped file, decompressed


def check_size(
    sample_count: int, variable_count: int, file_name: str = "", is_table: bool = False
) -> None:
    """Raise `DataError` if a data set of this shape exceeds a limit."""
    max_values = MAX_TABLE_VALUES if is_table else MAX_VALUES
    is_too_long = sample_count > MAX_SAMPLES or variable_count > MAX_VARIABLES
    if is_too_long or sample_count * variable_count > max_values:
        raise DataError(
            f"{file_name and file_name + ': '}{sample_count:,} samples × {variable_count:,} "
            f"variables exceeds the limit of {MAX_SAMPLES:,} samples, {MAX_VARIABLES:,} variables "
            f"or {max_values:,} values. Select fewer{', or use a PLINK .bed file' * is_table}."
        )
