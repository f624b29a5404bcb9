"""The schema of a model's association results. Nothing about a single sample is saved."""

from typing import Any, Self

from msgspec import Struct

from gedt_lab.association.cohort import Adjustment
from gedt_lab.datasets.record_types import Finite, Table
from gedt_lab.storage.json_values import Names, decode_table

_SNP_TYPES: dict[str, Any] = {"snp": str, "chromosome": str | None, "position": int | float | None}
_SNP_TYPES |= dict.fromkeys(["chi_square", "p_value", "p_conditional"], float)


class AssociationRecord(Struct):
    """The attributes `adjustment_`, `inflation_`, `loci_` and `snp_statistics_`."""

    covariates: Names
    component_count: int
    duplicate_count: int
    untested_snps: Names
    notes: Names
    inflation: list[tuple[int, Finite]]
    loci: list[tuple[str, str]]
    snp_statistics: Table | None

    @classmethod
    def encode_model(cls, model: Any, with_snp_statistics: bool) -> Self:
        adjustment = model.adjustment_
        table = getattr(model, "snp_statistics_", None) if with_snp_statistics else None
        if table is not None:
            chromosomes = table["chromosome"].astype(object)
            table = table.assign(chromosome=chromosomes.where(chromosomes.notna(), None))
        return cls(
            covariates=adjustment.covariates,
            component_count=adjustment.component_count,
            duplicate_count=adjustment.duplicate_count,
            untested_snps=adjustment.left_out,
            notes=adjustment.notes,
            inflation=list(model.inflation_.items()),
            loci=list(model.loci_.items()),
            snp_statistics=None if table is None else table.reset_index(),
        )

    def restore_attributes(self, model: Any) -> None:
        model.adjustment_ = Adjustment(
            covariates=self.covariates,
            component_count=self.component_count,
            duplicate_count=self.duplicate_count,
            left_out=self.untested_snps,
            notes=self.notes,
        )
        model.inflation_, model.loci_ = {1: 1.0, 2: 1.0} | dict(self.inflation), dict(self.loci)
        if self.snp_statistics is not None:
            model.snp_statistics_ = decode_table(self.snp_statistics, _SNP_TYPES).set_index("snp")
