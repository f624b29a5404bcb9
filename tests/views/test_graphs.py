import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from gedt_lab.views.graphs import Graph, escape_html_label, escape_label

NAMES = ["<expr>", '<b>a&"b\\', "&amp;", "&#65;", "\\N\\n", "a|b{c}", "体重", "x]y", "it's", "a--b"]


def get_texts(svg):
    return [
        element.text
        for element in ElementTree.fromstring(svg).iter()
        if element.tag.endswith("}text")
    ]


def build_graph(label="a"):
    graph = Graph()
    graph.node("0", label)
    return graph


@pytest.mark.parametrize("name", NAMES)
def test_labels_are_escaped(name):
    assert get_texts(build_graph(escape_label(name)).render_inline_svg()) == [name]
    assert get_texts(build_graph(f"<<b>{escape_html_label(name)}</b>>").render_inline_svg()) == [
        name
    ]


def test_inline_svg_has_no_prolog_and_no_ids():
    svg = build_graph().render_inline_svg()
    assert svg.startswith('<svg class="gl-graph"')
    assert " id=" not in svg


def test_pipe_and_render_need_no_dot_program_and_print_nothing(tmp_path):
    script = (
        "from gedt_lab.views.graphs import Graph\n"
        "g = Graph(); g.edge('a', 'b')\n"
        "assert '<svg' in g._repr_mimebundle_()['image/svg+xml']\n"
        "assert g.pipe(format='pdf').startswith(b'%PDF')\n"
        "g.render('one', format='png', cleanup=True); g.copy().render(outfile='two.svg')\n"
    )
    process = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": ""},
        capture_output=True,
    )
    assert (process.returncode, process.stderr) == (0, b"")
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")
    assert get_texts((tmp_path / "two.svg").read_bytes()) == ["a", "b"]


def test_concurrent_layouts_do_not_interfere():
    labels = [str(number) for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(
            lambda label: get_texts(build_graph(label).render_inline_svg())[0], labels
        )
    assert list(results) == labels
