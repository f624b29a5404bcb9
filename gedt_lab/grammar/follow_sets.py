"""Which tokens can be adjacent in the phenotypes of a grammar."""

from collections.abc import Container, Iterator
from itertools import pairwise

from gedt_lab.grammar.tables import GrammarTables

_EPSILON = -1  # in a FIRST set: the symbols can derive the empty string


def find_adjacent_tokens(
    tables: GrammarTables, tokens: Container[int]
) -> Iterator[tuple[set[int], int, set[int]]]:
    """Yield (possible predecessors, token, possible successors) for each occurrence of `tokens`.

    If a rule is referred to more than once, the sets are the union over all its references.
    """
    all_symbols, bounds = tables.symbols.tolist(), pairwise(tables.first_symbol.tolist())
    # Most alternatives are one column's name, which only adds to its rule's FIRST set.
    single_tokens: list[set[int]] = [set() for _ in tables.min_height]
    rules, alternatives = [], []
    for rule, (start, end) in zip(tables.rule.tolist(), bounds, strict=True):
        if end - start == 1 and all_symbols[start] >= 0 and all_symbols[start] not in tokens:
            single_tokens[rule].add(all_symbols[start])
        else:
            rules.append(rule)
            alternatives.append(all_symbols[start:end])
    forward = _FollowSets(rules, alternatives, single_tokens)
    backward = _FollowSets(rules, [symbols[::-1] for symbols in alternatives], single_tokens)
    for rule, symbols in zip(rules, alternatives, strict=True):
        for index, symbol in enumerate(symbols):
            if symbol in tokens:
                predecessors = backward.get_next_tokens(rule, symbols[:index][::-1])
                yield predecessors, symbol, forward.get_next_tokens(rule, symbols[index + 1 :])


class _FollowSets:
    """The FIRST and FOLLOW sets of each rule, computed by fixed-point iteration."""

    def __init__(
        self, rules: list[int], alternatives: list[list[int]], initial: list[set[int]]
    ) -> None:
        self.first = [set(tokens) for tokens in initial]
        self.follow: list[set[int]] = [set() for _ in self.first]
        pending, total_size = list(zip(rules, alternatives, strict=True)), -1
        while total_size < (total_size := sum(map(len, self.first + self.follow))):
            for rule, symbols in pending:
                self.first[rule] |= self._get_first_set(symbols)
                for index, symbol in enumerate(symbols):
                    if symbol < 0:
                        self.follow[~symbol] |= self.get_next_tokens(rule, symbols[index + 1 :])
            # An alternative without non-terminals needs only one pass.
            pending = [(rule, symbols) for rule, symbols in pending if min(symbols, default=0) < 0]

    def _get_first_set(self, symbols: list[int]) -> set[int]:
        tokens = {_EPSILON}
        for symbol in symbols:
            if _EPSILON in tokens:
                tokens = tokens - {_EPSILON} | ({symbol} if symbol >= 0 else self.first[~symbol])
        return tokens

    def get_next_tokens(self, rule: int, suffix: list[int]) -> set[int]:
        """Return the tokens that can follow when `suffix` remains of an alternative of `rule`."""
        tokens = self._get_first_set(suffix)
        return tokens - {_EPSILON} | self.follow[rule] if _EPSILON in tokens else tokens
