"""The search in PyTorch, and proposal and channel in CTranslate2. None of this imports JAX."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

_TOKENS_A_BATCH = 1024
_BEAMS_A_BATCH = 200


class TorchScorer:
    """A `PrefixScorer` with cached prefixes, and one batch of K candidates for each prefix.

    A state is the keys and values of all of a prefix but its last token, and that token. The
    output layer skips padding.
    """

    def __init__(self, name: str) -> None:
        self._model = transformers.AutoModelForCausalLM.from_pretrained(name).requires_grad_(False)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def start(self, context: Sequence[str] = ()) -> Any:
        assert not context
        return [], self._tokenizer.bos_token_id

    def score(self, states: Sequence[Any], candidates: Sequence[str]) -> np.ndarray:
        rows = [torch.tensor(self._ids(text)) for text in candidates]
        labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        real, scores = labels >= 0, []
        for state in states:
            hidden = self._read(state, labels.clamp(min=0)).last_hidden_state
            losses = torch.zeros(labels.shape)
            losses[real] = torch.nn.functional.cross_entropy(
                self._model.lm_head(hidden[real]), labels[real], reduction="none"
            )
            scores.append(-losses.sum(1).numpy())
        return np.array(scores)

    def advance(self, states: Sequence[Any], sentences: Sequence[str]) -> list[Any]:
        longer = []
        for state, ids in zip(states, map(self._ids, sentences), strict=True):
            cache = self._read(state, torch.tensor([ids])).past_key_values
            longer.append(([(layer.keys, layer.values) for layer in cache.layers], ids[-1]))
        return longer

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text) + self._tokenizer.encode("\n")

    def _read(self, state: Any, labels: torch.Tensor) -> Any:
        (layers, root), cache = state, transformers.DynamicCache()
        for index, layer in enumerate(layers):
            cache.update(*(x.expand(len(labels), -1, -1, -1) for x in layer), index)
        ids = torch.cat([torch.full((len(labels), 1), root), labels[:, :-1]], 1)
        return self._model.base_model(ids, past_key_values=cache, use_cache=True)


class CTranslate2:
    """In int8, on every core. The model is converted into `folder` once."""

    def __init__(self, name: str, folder: Path) -> None:
        import ctranslate2

        if not (folder / "model.bin").exists():
            converter = ctranslate2.converters.TransformersConverter(name)
            converter.convert(str(folder), quantization="int8", force=True)
        threads = torch.get_num_threads()
        self._model = ctranslate2.Translator(str(folder), intra_threads=threads)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def propose(self, sources: Sequence[str], k: int) -> list[dict[str, float]]:
        results = self._model.translate_batch(
            [[*self._tokenizer.tokenize(text), "</s>"] for text in sources],
            beam_size=k,
            num_hypotheses=k,
            max_batch_size=max(1, _BEAMS_A_BATCH // k),
            return_scores=True,
        )
        text = self._tokenizer.convert_tokens_to_string
        # Its scores are means, over a hypothesis and its end.
        return [
            {text(h): mean * (len(h) + 1) for h, mean in zip(r.hypotheses, r.scores, strict=True)}
            for r in results
        ]

    def score(self, inputs: Sequence[str], outputs: Sequence[str]) -> list[float]:
        results = self._model.score_batch(
            [[*self._tokenizer.tokenize(text), "</s>"] for text in inputs],
            [self._tokenizer.tokenize(text) for text in outputs],
            max_batch_size=_TOKENS_A_BATCH,
            batch_type="tokens",
        )
        return [sum(result.log_probs) for result in results]
