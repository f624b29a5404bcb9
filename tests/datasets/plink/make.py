"""Writes a small made-up cohort, then has plink1.9 and plink2 convert it. Run it in this folder."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
ids = ["007", "ID12", "NA12878", *(f"s{number}" for number in range(37))]
variants = {  # name -> (alleles, frequency of the first)
    "rs1": ("AG", 0.2),
    "rs_2": ("CT", 0.8),
    "1:123:A:G": ("GA", 0.35),
    "rs4": ("AT", 0.3),
    "fixed": ("CC", 0.5),
}
calls = {
    name: ["".join(random.choice(list(pair), 2, p=[share, 1 - share])) for _ in ids]
    for name, (pair, share) in variants.items()
}
calls["tied"] = list(random.permutation(["CC", "CG", "GC", "GG"] * 10))
calls["rs1"][3] = calls["rs4"][0] = "00"
status = random.choice([1, 2], len(ids))
status[[5, 6]] = 0, -9
table = pd.DataFrame({"FID": "fam", "IID": ids, **calls, "status": status})
table.to_csv("letters.csv", index=False)

with open("cohort.ped", "w") as ped:
    for row, person in enumerate(ids):
        alleles = " ".join(" ".join(column[row]) for column in calls.values())
        print("fam", person, 0, 0, 1 + row % 2, status[row], alleles, file=ped)
Path("cohort.map").write_text("".join(f"1 {n} 0 {k + 1}00\n" for k, n in enumerate(calls)))
Path("unnamed.map").write_text("".join(f"1 . 0 {k + 1}00\n" for k in range(len(calls))))

for command in (
    "plink1.9 --file cohort --make-bed --out cohort",
    "plink1.9 --bfile cohort --recode A --out plink1",
    "plink1.9 --bfile cohort --recode AD include-alt --out plink1-dominance",
    "plink1.9 --bfile cohort --recode vcf --out plink1",
    "plink1.9 --bfile cohort --recode compound-genotypes --out compound",
    "plink1.9 --ped cohort.ped --map unnamed.map --recode A --out unnamed",
    "plink2 --bfile cohort --export A --out plink2",
    "plink2 --bfile cohort --export AD include-alt --out plink2-dominance",
    "plink2 --bfile cohort --export vcf bgz id-paste=iid --out plink2",
):
    subprocess.run([*command.split(), "--memory", "700"], check=True, capture_output=True)
for leftover in (*Path().glob("*.log"), Path("unnamed.map")):
    leftover.unlink()
