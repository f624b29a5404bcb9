"""Builds nodes from text or from a derivation."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from gedt_lab.errors import TreeError
from gedt_lab.grammar import Derivation, quote_name
from gedt_lab.trees import parser
from gedt_lab.trees.nodes import Comparison, Compound, Condition, Node, Split, find_modal_leaf_label
from gedt_lab.trees.tokenizer import TOKEN_PATTERN, Vocabulary, unquote_name

MAX_CHARACTERS = 1_000_000
_SYMBOL_DESCRIPTIONS = {
    parser.TREE: "a class, a SNP or 'if'",
    parser.COLUMN: "a column",
    parser.OPERATOR: "one of = != < <= > >=",
    parser.VALUE: "a value",
    parser.END: "the end",
}


class ParsedSentence:
    """Text parsed as a tree.

    Raises
    ------
    TreeError
        If `text` is not a sentence of the tree language.
    """

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise TreeError(f"the tree is longer than the limit, {MAX_CHARACTERS:,} characters")
        self.text, self.vocabulary = text, Vocabulary()
        self.tokens = self.vocabulary.tokenize(text)
        self._words = [self.vocabulary.words[token] for token in self.tokens]
        self.flat_tree = parser.allocate_flat_tree(len(self.tokens))
        tokens = np.array(self.tokens, np.int32)
        self.node_count = parser.parse_tokens(tokens, self.flat_tree, parser.MAX_LEVELS)
        if self.node_count < 0:
            raise self._build_error(*self.flat_tree.error.tolist())

    def build_root(self, steps: Mapping[int, Sequence[int]] | None = None) -> Node:
        """Build the nodes. `steps` gives the derivation steps for each preorder index."""
        kinds, positions = (
            self.flat_tree.kind[: self.node_count].tolist(),
            self.flat_tree.token_position.tolist(),
        )
        stack: list[Node] = []  # in reverse preorder, a node's first child is on top
        for index in reversed(range(self.node_count)):
            word, node_steps = self._words[positions[index]], tuple((steps or {}).get(index, ()))
            if kinds[index] == parser.LEAF:
                label = word if word in ("+", "-") else quote_name(unquote_name(word))
                stack.append(Node(label, steps=node_steps))
                continue
            is_split = kinds[index] == parser.SPLIT
            children = tuple([stack.pop() for _ in range(3 if is_split else 2)])
            test = Split(unquote_name(word)) if is_split else self._build_condition(index)
            stack.append(Node(find_modal_leaf_label(children), test, children, steps=node_steps))
        return stack[0]

    def _build_condition(self, node: int) -> Condition:
        stack: list[Condition] = []
        start, stop = self.flat_tree.postfix_start[node : node + 2]
        for position in self.flat_tree.postfix[start:stop].tolist():
            word, operator, value = self._words[position : position + 3]
            if word == "not":
                stack.append(Compound(word, (stack.pop(),)))
            elif word in ("and", "or"):
                right, left = stack.pop(), stack.pop()
                parts = left.parts if isinstance(left, Compound) and left.op == word else (left,)
                stack.append(Compound(word, (*parts, right)))
            else:
                stack.append(Comparison(unquote_name(word), operator, unquote_name(value)))
        return stack[0]

    def _build_error(self, position: int, symbol: int) -> TreeError:
        if symbol == parser.LESS_NESTING:
            return TreeError(f"the tree is nested deeper than the limit, {parser.MAX_LEVELS}")
        expected = _SYMBOL_DESCRIPTIONS.get(symbol) or repr(self.vocabulary.words[symbol])
        if position >= len(self.tokens):
            return TreeError(f"expected {expected}, but the text ends")
        match = list(TOKEN_PATTERN.finditer(self.text))[position]
        message = f"expected {expected} at character {match.start() + 1}, but found"
        return TreeError(f"{message} {match[0][:40]!r}", match[0])

    def group_steps_by_node(self, derivation: Derivation) -> dict[int, list[int]]:
        """Assign each derivation step to the deepest node that spans all the text it produced."""
        token_starts = [match.start() for match in TOKEN_PATTERN.finditer(self.text)]
        token_nodes = self._map_tokens_to_nodes()
        parents = self.flat_tree.parent[: self.node_count].tolist()
        step_nodes: dict[int, int] = {}

        def extend_span(step: int, node: int) -> None:
            other = step_nodes.get(step, node)
            while node != other:  # find the lowest common ancestor; a parent has the lower index
                node, other = parents[max(node, other)], min(node, other)
            step_nodes[step] = node

        end = 0
        for terminal, step in derivation.get_sentential_form(len(derivation.steps)):
            start, end = end, end + len(str(terminal))
            first = bisect_left(token_starts, start)
            if not str(terminal)[0].isspace() and token_starts[first : first + 1] != [start]:
                first -= 1  # the terminal continues a word, as a digit continues a number
            for position in range(first, bisect_left(token_starts, end)):
                if self._words[position] not in ("(", ")"):
                    extend_span(step or 0, token_nodes[position])
        for index in reversed(range(1, len(derivation.steps))):
            if index in step_nodes:
                extend_span(derivation.steps[index].parent or 0, step_nodes[index])
        steps = defaultdict(list)
        for index, derivation_step in enumerate(derivation.steps):
            # A step that produced no token belongs to its parent's node.
            parent_node = step_nodes.get(derivation_step.parent or 0, 0)
            steps[step_nodes.setdefault(index, parent_node)].append(index)
        return steps

    def _map_tokens_to_nodes(self) -> list[int]:
        """A node owns its first token; those up to the next node belong to that node's parent."""
        positions = [*self.flat_tree.token_position[: self.node_count].tolist(), len(self.tokens)]
        nodes = [0] * positions[0]
        for node, next_parent in enumerate(
            [*self.flat_tree.parent[1 : self.node_count].tolist(), 0]
        ):
            nodes += [node] + [next_parent] * (positions[node + 1] - positions[node] - 1)
        return nodes


def build_root(derivation: Derivation) -> Node:
    """Build the tree that `derivation` produces, each node holding its derivation steps."""
    if derivation.text is None:
        raise TreeError(f"this genome maps to no tree. {derivation.failure}")
    sentence = ParsedSentence(derivation.text)
    return sentence.build_root(sentence.group_steps_by_node(derivation))
