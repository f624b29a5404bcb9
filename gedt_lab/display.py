"""The one upward link: a result displays itself through a function in `views`.

The imports are lazy, so no view is loaded until a result is displayed.
"""

lazy from gedt_lab.views.additive import (
    build_additive_graph,
    render_additive_model,
    render_scorecard,
)
lazy from gedt_lab.views.candidates import render_candidate_page, render_model
lazy from gedt_lab.views.comparison import render_comparison
lazy from gedt_lab.views.confusion import render_confusion
lazy from gedt_lab.views.dataset_summary import render_dataset, render_penetrance
lazy from gedt_lab.views.derivation import render_derivation
lazy from gedt_lab.views.effect_figures import plot_effect, plot_genotype_grid
lazy from gedt_lab.views.effects import render_effect
lazy from gedt_lab.views.evaluation_plots import plot_permutation, plot_power, plot_validation
lazy from gedt_lab.views.evolution import render_run
lazy from gedt_lab.views.explanation import render_explanation
lazy from gedt_lab.views.genome_changes import render_change, render_crossover
lazy from gedt_lab.views.grammar import render_forecast, render_grammar
lazy from gedt_lab.views.grammar_review import render_review
lazy from gedt_lab.views.lineage import render_lineage
lazy from gedt_lab.views.model_comparison import render_model_comparison
lazy from gedt_lab.views.network import build_network_graph, render_network
lazy from gedt_lab.views.network_performance import render_network_report
lazy from gedt_lab.views.offline_pages import render_derivation_page, render_tree_page
lazy from gedt_lab.views.quality import plot_quality, render_quality
lazy from gedt_lab.views.rules import render_rules
lazy from gedt_lab.views.tree import build_overview_graph, render_tree, render_tree_report
lazy from gedt_lab.views.tree_drawing import build_tree_graph
lazy from gedt_lab.views.validation import render_permutation, render_power, render_validation
lazy from gedt_lab.views.value_tree_drawing import build_styled_value_graph
lazy from gedt_lab.views.value_trees import (
    render_regression_explanation,
    render_regression_report,
    render_value_rules,
    render_value_tree,
)
lazy from gedt_lab.views.waterfall import render_additive_explanation
