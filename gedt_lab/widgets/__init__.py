"""The workbench and its views. They hold state and handle events; they compute no statistics."""

lazy from gedt_lab.widgets.dashboard import EvolutionDashboard
lazy from gedt_lab.widgets.experiment import EvolutionExperiment
lazy from gedt_lab.widgets.explainer import SampleExplainer
lazy from gedt_lab.widgets.findings import FindingsExplorer
lazy from gedt_lab.widgets.grammar_editor import GrammarEditor
lazy from gedt_lab.widgets.inspector import TreeInspector
lazy from gedt_lab.widgets.state import State
lazy from gedt_lab.widgets.stepper import DerivationStepper
lazy from gedt_lab.widgets.workbench import Workbench

__all__ = [
    "DerivationStepper",
    "EvolutionDashboard",
    "EvolutionExperiment",
    "FindingsExplorer",
    "GrammarEditor",
    "SampleExplainer",
    "State",
    "TreeInspector",
    "Workbench",
]
