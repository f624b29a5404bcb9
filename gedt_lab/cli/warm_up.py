"""Fills the kernel cache. The launcher runs each of `TASK_GROUPS` in a background process."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import gedt_lab as gl
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.widgets import kernel_loading
lazy from gedt_lab.datasets.readers.table_parser import MIN_COMPILED_CALLS

_VCF = """\
##fileformat=VCFv4.2
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS1\tS2
1\t1\trs1\tA\tG\t.\tPASS\t.\tGT\t0/1\t1/1
"""


def load_reader_kernels() -> None:
    """Read a VCF file, and a table that is large enough for the compiled parser."""
    table = gl.simulate("null", snps=MIN_COMPILED_CALLS // 400 + 1, random_state=0).X.to_csv()
    with tempfile.TemporaryDirectory() as directory:
        for name, text in {"study.csv": table, "study.vcf": _VCF}.items():
            (path := Path(directory) / name).write_text(text)
            gl.read(path, outcome=False)


def load_model_kernels(uses_tree_grammar: bool) -> None:
    """Fit, apply and display each kind of tree model, or each kind of network."""
    data = gl.example("cohort")
    for kind in (k for k in MODEL_KINDS.values() if k.uses_tree_grammar == uses_tree_grammar):
        for estimator, y in (kind.classifier, data.y), (kind.regressor, data.X["age"].fillna(50)):
            for search in ("classic", "guided") if estimator else ():
                with suppress(gl.EvolutionError):  # the kind does not have this search
                    model = estimator(search=search, progress=False, **kernel_loading.SMALL_RUN)
                    model.fit(data.X, y).predict(data.X)
                    model._repr_html_()


def load_baseline_kernels() -> None:
    """Use lexicase selection and MDR, which no default fit reaches."""
    data, model = gl.example(), gl.GEDTClassifier(progress=False, **kernel_loading.SMALL_RUN)
    model.set_params(search="classic", selection="lexicase").fit(data.X, data.y)
    gl.evaluation.MDR().fit(data.X, data.y)


# A guided search needs the evolution kernels last, and by then the other process has cached them.
TASK_GROUPS = (
    (kernel_loading.load_tree_kernels, lambda: load_model_kernels(True), load_baseline_kernels),
    (kernel_loading.load_evolution_kernels, load_reader_kernels, lambda: load_model_kernels(False)),
)

if __name__ == "__main__":
    for task in TASK_GROUPS[int(sys.argv[1])]:
        task()
