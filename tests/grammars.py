"""Listing what a graph of words says."""

import math


def sentences_of(graph, longest):
    """The weight of each sentence of up to so many words."""
    arcs = list(zip(*(array.tolist() for array in graph[:4]), strict=True))
    paths, sentences = {((), 0): 0.0}, {}
    for _ in range(longest + 1):
        longer = {}
        for (words, node), so_far in paths.items():
            keep_best(sentences, words, so_far + graph.ends[node])
            for source, target, word, weight in arcs:
                if source == node:
                    keep_best(longer, ((*words, word), target), so_far + weight)
        paths = longer
    return sentences


def keep_best(weights, key, weight):
    if weight > weights.get(key, -math.inf):
        weights[key] = weight
