"""Small made-up corpora whose structure is known."""

import numpy as np


def topic_sentences(sentences=1500, topics=4, words=10, length=10, seed=0):
    """Each sentence draws from one topic. Word j of topic i is "t<i>w<j>"."""
    random = np.random.default_rng(seed)
    return [
        [f"t{topic}w{word}" for word in random.integers(words, size=length)]
        for topic in random.integers(topics, size=sentences)
    ]


def topic_purity(vectors):
    """The share of words whose nearest neighbour is of their own topic."""
    keys = vectors.index_to_key
    nearest = [vectors.most_similar(key, topn=1)[0][0] for key in keys]
    return np.mean([a.split("w")[0] == b.split("w")[0] for a, b in zip(keys, nearest, strict=True)])
