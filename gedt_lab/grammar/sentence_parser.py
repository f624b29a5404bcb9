"""A memoised top-down parser that finds a derivation of a phenotype, for any grammar."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress

from gedt_lab.grammar.rule_analysis import Rules, iter_alternatives

type _Parses = dict[int, list[int]]  # by end index: the alternatives of a leftmost derivation
type _Item = tuple[int, Hashable]  # (rule, None) or (-1, word)


class SentenceParser:
    """A parser for `rules`. `split_words` splits a terminal into the units that are compared."""

    def __init__(self, rules: Rules, split_words: Callable[[str], Iterable[Hashable]]) -> None:
        self._rule_index = {name: index for index, name in enumerate(rules)}
        self._alternatives, self._split_words = list(iter_alternatives(rules)), split_words
        # A rule's alternatives with one first word (None if there is none) form a linked list. A
        # rule may have an alternative for each of a million columns, so items are built on demand.
        self._heads: list[dict[Hashable, int]] = [{} for _ in rules]
        self._links = [-1] * len(self._alternatives)
        self._matches: dict[_Item, list[tuple[int, list[_Item]]]] = {}
        stop = 0
        for heads, rule in zip(self._heads, rules.values(), strict=True):
            stop += len(rule.alternatives)
            for index in reversed(range(stop - len(rule.alternatives), stop)):
                word = next(self._iter_items(index), (-1, None))[1]
                self._links[index], heads[word] = heads.get(word, -1), index

    def _iter_items(self, alternative: int) -> Iterator[_Item]:
        for symbol in self._alternatives[alternative].symbols:
            if isinstance(symbol, str):
                for word in self._split_words(symbol):
                    yield -1, word
            else:
                yield self._rule_index[symbol.name], None

    def find_alternatives(self, rule: int, word: Hashable) -> list[tuple[int, list[_Item]]]:
        """List the index and items of each alternative of `rule` whose first word is `word`."""
        if (index := self._heads[rule].get(word, -1)) < 0:
            return []
        if (rule, word) not in self._matches:
            matches = []
            while index >= 0:
                matches.append((index, list(self._iter_items(index))))
                index = self._links[index]
            self._matches[rule, word] = matches
        return self._matches[rule, word]

    def parse(self, words: Sequence[Hashable]) -> list[int] | None:
        """Return the alternatives of a leftmost derivation of `words`, or None if there is none."""
        chart, parse_count = _Chart(self, words), -1
        with suppress(RecursionError):  # The nesting is far deeper than any model's.
            # A left-recursive rule uses only earlier passes' parses, so repeat to a fixed point.
            while parse_count < (parse_count := sum(map(len, chart.parses.values()))):
                chart.visited.clear()
                if derivation := chart.parse_rule(0, 0).get(len(words)):
                    return derivation
        return None


class _Chart:
    def __init__(self, parser: SentenceParser, words: Sequence[Hashable]) -> None:
        self.parser, self.words = parser, [*words, object()]  # The sentinel matches no word.
        self.parses: dict[tuple[int, int], _Parses] = defaultdict(dict)
        self.visited: set[tuple[int, int]] = set()

    def parse_rule(self, rule: int, start: int) -> _Parses:
        """Return one derivation for each index at which `rule` can end if it begins at `start`."""
        parses = self.parses[rule, start]
        if (rule, start) not in self.visited:
            self.visited.add((rule, start))
            for first_word in (self.words[start], None):
                for alternative, items in self.parser.find_alternatives(rule, first_word):
                    partial = {start: [alternative]}
                    for child_rule, word in items:
                        partial = self._extend_parses(partial, child_rule, word)
                    parses |= {end: steps for end, steps in partial.items() if end not in parses}
        return parses

    def _extend_parses(self, partial: _Parses, rule: int, word: Hashable) -> _Parses:
        if rule < 0:
            return {end + 1: steps for end, steps in partial.items() if self.words[end] == word}
        return {
            end: steps + child_steps
            for start, steps in partial.items()
            for end, child_steps in self.parse_rule(rule, start).items()
        }
