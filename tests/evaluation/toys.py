"""Toy language models and pools whose behaviour can be worked out on paper."""

import random
import weakref
import zlib

import numpy as np

from nc_doc_mt.core.documents import Candidate, Document, Sentence


class State:
    def __init__(self, sentences):
        self.sentences = tuple(sentences)


class ToyLM:
    """Scores by `rule(prefix, text)`, and records its work and the states that are alive."""

    def __init__(self, rule):
        self.rule = rule
        self.scored = []
        self.advanced = 0
        self.alive = weakref.WeakSet()
        self.most_alive = 0

    def _state(self, sentences):
        state = State(sentences)
        self.alive.add(state)
        self.most_alive = max(self.most_alive, len(self.alive))
        return state

    def start(self, context=()):
        return self._state(context)

    def score(self, states, candidates):
        self.scored += [(state.sentences, text) for state in states for text in candidates]
        return np.array([[self.rule(s.sentences, text) for text in candidates] for s in states])

    def advance(self, states, sentences):
        self.advanced += len(states)
        pairs = zip(states, sentences, strict=True)
        return [self._state((*state.sentences, text)) for state, text in pairs]


def echo(prefix, text):
    """A word costs 1 if the prefix has it, else 3."""
    seen = {word for sentence in prefix for word in sentence.split()}
    return -sum(1.0 if word in seen else 3.0 for word in text.split())


def noisy(prefix, text):
    """Dislikes the wrong words of `noisy_pools`, with noise that depends on the last sentence."""
    noise = zlib.crc32(repr((prefix[-1:], text)).encode()) / 2**32
    return -len(text.split()) - 1.5 * text.count("x") - 3 * noise


def noisy_pools(documents=4, sentences=5, k=6, seed=0):
    """Pools whose wrong words start with x, and whose scores count those through noise."""
    rng = random.Random(seed)

    def sentence():
        words = [f"w{rng.randrange(1000)}" for _ in range(9)]
        candidates = []
        for _ in range(k):
            kept = words[: rng.randint(6, 9)]
            text = " ".join(f"x{rng.randrange(1000)}" if rng.random() < 0.2 else w for w in kept)
            wrong = text.count("x")
            proposal = -0.8 * len(kept) - 0.5 * wrong + rng.gauss(0, 1)
            candidates.append(Candidate(text, proposal, -wrong + rng.gauss(0, 1.5) - 9))
        return Sentence("source", tuple(candidates), (" ".join(words),))

    return [
        Document(f"d{n}", tuple(sentence() for _ in range(sentences))) for n in range(documents)
    ]


def pool(*sentences, id="d"):
    """Builds a pool from lists of (text, proposal, channel); a leading string is the reference."""
    built = []
    for number, entries in enumerate(sentences, 1):
        references = tuple(entry for entry in entries if isinstance(entry, str))
        candidates = tuple(Candidate(*entry) for entry in entries if not isinstance(entry, str))
        built.append(Sentence(f"source {number}", candidates, references))
    return Document(id, tuple(built))
