"""The three stages in PyTorch and CTranslate2. None of this imports JAX."""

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


class Transformers:
    """In float32, in batches of sentences of like length."""

    def __init__(self, name: str) -> None:
        self._model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).requires_grad_(False)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def propose(self, sources: Sequence[str], k: int) -> list[list[str]]:
        ordered, size, found = sorted(sources, key=len), max(1, _BEAMS_A_BATCH // k), {}
        for start in range(0, len(ordered), size):
            batch = ordered[start : start + size]
            inputs = self._tokenizer(batch, padding=True, return_tensors="pt")
            limit = int(2.5 * inputs["input_ids"].shape[1]) + 10
            ids = self._model.generate(
                **inputs, num_beams=k, num_return_sequences=k, max_new_tokens=limit
            )
            texts = self._tokenizer.batch_decode(ids, skip_special_tokens=True)
            found |= {source: texts[i * k : (i + 1) * k] for i, source in enumerate(batch)}
        return [found[source] for source in sources]

    def score(self, inputs: Sequence[str], outputs: Sequence[str]) -> list[float]:
        order = sorted(range(len(inputs)), key=lambda i: (-len(outputs[i]), len(inputs[i])))
        scores = np.zeros(len(inputs))
        while order:
            size = max(1, _TOKENS_A_BATCH // len(self._tokenizer.encode(outputs[order[0]])))
            rows, order = order[:size], order[size:]
            batch = self._tokenizer(
                [inputs[i] for i in rows],
                text_target=[outputs[i] for i in rows],
                padding=True,
                return_tensors="pt",
            )
            labels = batch.pop("labels")
            shifted = self._model.prepare_decoder_input_ids_from_labels(labels)
            logits = self._model(**batch, decoder_input_ids=shifted, use_cache=False).logits
            losses = torch.nn.functional.cross_entropy(
                logits.flatten(0, 1), labels.flatten(), ignore_index=0, reduction="none"
            )
            scores[rows] = -losses.view(labels.shape).sum(1).numpy()
        return scores.tolist()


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
