"""The generation loop for every kind of model: initialisation, selection, variation, migration."""

from gedt_lab.evolution.population import Individual
from gedt_lab.evolution.run import Generation, Run
from gedt_lab.evolution.settings import Settings
from gedt_lab.evolution.text_problem import evolve

__all__ = ["Generation", "Individual", "Run", "Settings", "evolve"]
