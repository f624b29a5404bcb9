"""Static analysis of a grammar: which rules are defined, terminate and are reachable."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import chain

from gedt_lab.errors import GrammarError, suggest_name
from gedt_lab.grammar.bnf import Alternative, Nonterminal, Rule

type Rules = Mapping[str, Rule]


def iter_alternatives(rules: Rules) -> Iterator[Alternative]:
    return chain.from_iterable(rule.alternatives for rule in rules.values())


def iter_references(alternatives: Iterable[Alternative]) -> Iterator[Nonterminal]:
    return (s for a in alternatives for s in a.symbols if not isinstance(s, str))


def check_rules_defined(rules: Rules, data_rules: Iterable[str]) -> None:
    """Raise at the first undefined non-terminal, suggesting a name from either argument."""
    for reference in iter_references(iter_alternatives(rules)):
        if reference.name not in rules:
            hint = suggest_name(str(reference), [f"<{name}>" for name in (*rules, *data_rules)])
            advice = f"Add a rule {reference} ::= …, or quote it if it is text."
            if reference.name.startswith("GECodonValue"):
                advice = "GEVA's <GECodonValue> is not supported; define a rule with GE_RANGE:n."
            raise GrammarError.from_source(reference, f"{reference} is not defined.{hint} {advice}")


def remove_empty_rules(rules: Rules) -> dict[str, Rule]:
    """Remove the rules with no alternatives, and the alternatives that refer to them."""
    result, start = dict(rules), next(iter(rules.values()))
    while empty := {name for name, rule in result.items() if not rule.alternatives}:
        if start.name in empty:
            missing = ", ".join(f"<{name}>" for name in rules if not rules[name].alternatives)
            cause = f"every phenotype needs {missing}, and the data has no such columns"
            raise GrammarError.from_source(start, cause)
        result = {
            n: _remove_references(rule, empty) for n, rule in result.items() if n not in empty
        }
    return result


def _remove_references(rule: Rule, names: set[str]) -> Rule:
    usable = (a for a in rule.alternatives if names.isdisjoint(n.name for n in a.nonterminals))
    return rule._replace(alternatives=tuple(usable))


def find_shallowest_alternatives(rules: Rules) -> dict[str, tuple[int, Alternative]]:
    """Return each rule's minimum derivation depth, and the first alternative that achieves it.

    Raises GrammarError for a rule that cannot terminate.
    """
    shallowest: dict[str, tuple[int, Alternative]] = {}
    depth = 0
    while unresolved := {name: rule for name, rule in rules.items() if name not in shallowest}:
        depth, level = depth + 1, {}
        for name, rule in unresolved.items():
            for alternative in rule.alternatives:
                if all(reference.name in shallowest for reference in alternative.nonterminals):
                    level[name] = (depth, alternative)
                    break
        if not level:
            raise _create_nontermination_error(unresolved)
        shallowest |= level
    return shallowest


def check_derivation_sizes(rules: Rules, max_steps: int, max_length: int) -> None:
    """Raise for a rule that cannot terminate, or whose shallowest derivation exceeds a limit."""
    sizes: dict[str, tuple[int, int]] = {}  # (steps, characters)
    for name, (_, alternative) in find_shallowest_alternatives(rules).items():
        parts = [(0, len(s)) if isinstance(s, str) else sizes[s.name] for s in alternative.symbols]
        steps, length = sizes[name] = 1 + sum(p[0] for p in parts), sum(p[1] for p in parts)
        if steps > max_steps or length > max_length:
            limit = f"the size limit of {max_steps:,} steps or {max_length:,} characters"
            cause = f"even the shallowest derivation of <{name}> exceeds {limit}"
            raise GrammarError.from_source(rules[name], cause)


def _create_nontermination_error(rules: Rules) -> GrammarError:
    # Follow references until a rule repeats, to report a member of the cycle.
    rule, visited = next(iter(rules.values())), set()
    while rule.name not in visited:
        visited.add(rule.name)
        rule = next(rules[n.name] for n in rule.alternatives[0].nonterminals if n.name in rules)
    advice = "Add a non-recursive alternative, such as a terminal."
    return GrammarError.from_source(
        rule, f"<{rule.name}> never ends: every alternative recurses. {advice}"
    )


def compute_finite_depths(rules: Rules) -> dict[str, int]:
    """Return the maximum derivation depth of each rule that leads to no recursion."""
    uses = {n: {used.name for used in iter_references(rules[n].alternatives)} for n in rules}
    depths: dict[str, int] = {}
    while level := [name for name in uses if name not in depths and uses[name] <= depths.keys()]:
        depths |= dict.fromkeys(level, max(depths.values(), default=0) + 1)
    return depths


def find_reachable_rules(rules: Rules) -> dict[str, tuple[str, Alternative] | None]:
    """Return the reachable rules, each with the rule and alternative that first refer to it."""
    queue = [next(iter(rules))]
    referrers: dict[str, tuple[str, Alternative] | None] = {queue[0]: None}
    for name in queue:
        for alternative in rules[name].alternatives:
            for reference in alternative.nonterminals:
                if reference.name not in referrers:
                    referrers[reference.name] = (name, alternative)
                    queue.append(reference.name)
    return referrers


def generate_probe_sentences(
    rules: Rules, get_shape: Callable[[str], Hashable]
) -> Iterator[tuple[Alternative, list[str]]]:
    """Yield each reachable alternative, with the terminals of a short phenotype that uses it.

    A phenotype language validates a grammar by parsing these. Among a rule's alternatives whose
    terminals have equal `get_shape` results, such as a list of SNPs, only the first is yielded.
    """
    shortest: dict[str, list[str]] = {}

    def expand_symbols(symbols: tuple) -> list[str]:
        parts = ([s] if isinstance(s, str) else shortest[s.name] for s in symbols)
        terminals = list(chain.from_iterable(parts))
        if len(terminals) > 100_000:
            raise GrammarError("even the shortest phenotypes exceed the limit, 100,000 symbols")
        return terminals

    for name, (_, alternative) in find_shallowest_alternatives(rules).items():
        shortest[name] = expand_symbols(alternative.symbols)
    prefixes: dict[str, list[str]] = {name: [] for name in rules}
    suffixes = prefixes.copy()
    for name, referrer in find_reachable_rules(rules).items():
        if referrer:
            parent, symbols = referrer[0], referrer[1].symbols
            index = symbols.index(next(n for n in referrer[1].nonterminals if n.name == name))
            prefixes[name] = prefixes[parent] + expand_symbols(symbols[:index])
            suffixes[name] = expand_symbols(symbols[index + 1 :]) + suffixes[parent]
        by_shape: dict[tuple, Alternative] = {}
        for alternative in rules[name].alternatives:
            shape = [get_shape(s) if isinstance(s, str) else s.name for s in alternative.symbols]
            by_shape.setdefault(tuple(shape), alternative)
        for alternative in by_shape.values():
            yield alternative, prefixes[name] + expand_symbols(alternative.symbols) + suffixes[name]
