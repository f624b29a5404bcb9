"""Slow reference implementations, written independently of the kernels."""

import math
from collections import Counter, defaultdict


def map_genome_reference(rules, codons, wraps=2, consumption="lazy", genome="standard"):
    """`rules` is {name: [[symbol, ...], ...]}; a symbol is a rule if it is a key.

    Returns the text and the positions read, or None.
    """
    consuming_rules = [name for name in rules if consumption == "eager" or len(rules[name]) > 1]
    width = max(1, len(consuming_rules)) if genome != "standard" else 1
    frames = len(codons) // width
    form, read = [next(iter(rules))], []
    rule_counts, frame, used_in_frame = Counter(), 0, set()
    while pending := [index for index, symbol in enumerate(form) if symbol in rules]:
        name, choice = form[pending[0]], 0
        if name in consuming_rules:
            if genome == "standard":
                frame = len(read)
            elif genome == "mcge":
                frame = rule_counts[name]
            elif name in used_in_frame:
                frame, used_in_frame = frame + 1, set()
            rule_counts[name] += 1
            used_in_frame.add(name)
            if frame >= frames * (wraps + 1):
                return None
            read.append(frame % frames * width + (consuming_rules.index(name) if width > 1 else 0))
            choice = codons[read[-1]] % len(rules[name])
        form[pending[0] : pending[0] + 1] = rules[name][choice]
    return "".join(form), read


def table_gain(rows, labels, strength=1):
    """Compute the log Bayes factor of the table of `rows` against one cell, by a Pólya urn."""
    class_counts = Counter(labels)
    alpha = {
        label: strength * len(class_counts) * count / len(labels)
        for label, count in class_counts.items()
    }
    complete = [(tuple(row), label) for row, label in zip(rows, labels, strict=True)]
    complete = [(row, label) for row, label in complete if not any(map(math.isnan, row))]

    def compute_log_probability(pairs):
        urns, total = defaultdict(Counter), 0.0
        for cell, label in pairs:
            urn = urns[cell]
            total += math.log((urn[label] + alpha[label]) / (urn.total() + strength * len(alpha)))
            urn[label] += 1
        return total

    return compute_log_probability(complete) - compute_log_probability(
        [((), label) for _, label in complete]
    )
