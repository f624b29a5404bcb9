"""A network drawn by Graphviz, with each weight folded into one number, and its formula."""

from collections.abc import Mapping

from gedt_lab.formatting import format_truncated_list
from gedt_lab.networks.network import Network, NetworkNode
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.views import markup
from gedt_lab.views.graphs import BACKGROUND, Graph, escape_label
from gedt_lab.views.markup import Html, render_div, render_page, render_tag

_FUNCTION_NAMES = {
    "PA": "add",
    "PS": "subtract",
    "PM": "multiply",
    "PD": "divide",
    "activate": "logistic",
}
_OPERATOR_SIGNS = {"+": "+", "-": "−", "*": "×", "/": "÷"}
_NON_COMMUTATIVE = ("PS", "PD", "-", "/")


def build_network_graph(network: Network, colours: Mapping[str, str] | None = None) -> Graph:
    """Build the graph, with each input once. `colours` maps variables or inputs to fills."""
    graph = Graph(
        graph_attr={"rankdir": "LR", "nodesep": "0.14", "ranksep": "0.3", "ordering": ""},
        node_attr={"style": "filled", "fillcolor": BACKGROUND, "width": "0.3", "height": "0.3"},
        edge_attr={"arrowsize": "0.55", "fontsize": "10"},
    )
    nodes, colours = network.nodes, colours or {}
    inputs = dict.fromkeys(node.input for node in nodes if node.input)
    input_ids = {source: f"input{index}" for index, source in enumerate(inputs)}
    ids = [
        input_ids[node.input] if node.input else f"node{index}" for index, node in enumerate(nodes)
    ]
    style = {"shape": "box", "style": "rounded,filled", "margin": "0.08,0.03"}
    with graph.subgraph(graph_attr={"rank": "source"}) as input_layer:
        for source, input_id in input_ids.items():
            fill = (
                colours.get(source.name) or colours.get(source.column.name) or f"{markup.MUTED}20"
            )
            input_layer.node(input_id, escape_label(source.name, 40), fillcolor=fill, **style)
    for node_id, node in zip(ids, nodes, strict=True):
        if not node.input:
            _add_node(graph, node_id, node)
        is_ordered = len(node.children) > 1 and node.function in _NON_COMMUTATIVE
        for index, child in enumerate(node.children):
            _add_edge(graph, ids[child], node_id, nodes[child], is_ordered and index == 0)
    graph.node("output", escape_label(_describe_output(network)), shape="plaintext", style="")
    _add_edge(graph, ids[-1], "output", nodes[-1], False)
    return graph


def _add_node(graph: Graph, node_id: str, node: NetworkNode) -> None:
    if node.function is None:
        graph.node(
            node_id, markup.format_number(node.weight), shape="plaintext", style="", margin="0.03,0"
        )
    elif node.function in _OPERATOR_SIGNS:
        graph.node(node_id, _OPERATOR_SIGNS[node.function], shape="circle", margin="0")
    else:
        label = str(render_tag("b", node.function))
        if node.function in _FUNCTION_NAMES:
            label += "<br/>" + render_tag("font", _FUNCTION_NAMES[node.function], point_size=9)
        graph.node(node_id, f"<{label}>", shape="ellipse", margin="0.02,0.02", height="0.45")


def _add_edge(graph: Graph, tail: str, head: str, child: NetworkNode, is_first: bool) -> None:
    """Add an edge: orange for a positive weight, blue for a negative one, wider if larger."""
    weight = child.weight if child.function or child.input else 1  # a constant is its own label
    label = " ".join([markup.format_number(weight)] * (weight != 1) + ["(first)"] * is_first)
    colour = markup.MUTED if weight == 1 else markup.get_class_colour(int(weight > 0))
    width = 0.8 + min(abs(weight), 16) ** 0.5 / 2
    graph.edge(tail, head, label or None, color=colour, penwidth=f"{width:.1f}")


def _describe_output(network: Network) -> str:
    if network.classes:
        case_name = get_class_names(network.classes)[1][:30]
        return f"{case_name} if\n≥ {markup.format_number(network.threshold)}"
    return f"{markup.format_number(network.low)} +\n{markup.format_number(network.span)} × this"


def render_network_drawing(network: Network, inline: bool = False) -> Html:
    """Render a network's graph above its formula."""
    alt_text = f"A network on {format_truncated_list(network.variables) or 'no variable'}"
    drawing = render_div("gl-preview", build_network_graph(network).render_html(alt_text, inline))
    return Html(drawing + render_tag("p", network.formula, class_="gl-sentence gl-formula"))


def render_network(network: Network) -> Html:
    """Render a network for a notebook cell."""
    return render_page(render_network_drawing(network))
