"""A checkpoint's tensors by name, and their rearrangement into our stacked layers."""

import itertools
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from nc_doc_mt.checkpoints.huggingface.pytorch_file import read_pytorch_file
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.models.config import TransformerConfig, stored_config

Settings = Mapping[str, Any]
"""A model's config.json."""

_THREADS = 4  # a copy into fresh memory mostly waits for its pages
# Rows read at once: no tensor is held twice, and a transposing copy stays within the cache.
_STRIP, _TRANSPOSED_STRIP = 1024, 64
_PREFIXES = re.compile(r"^((model|transformer|language_model|roberta)\.)+")
_IN_A_LAYER = re.compile(r"((en|de)coder\.)?(layers?|block|h)\.\d")
# Constants that older versions stored, and a table that T5's first checkpoints never used.
_IDLE = re.compile(r"inv_freq|\.attn\.(masked_)?bias|EncDecAttention\.relative_attention_bias")
_ACTIVATIONS = {
    **{"relu": "relu", "gelu": "gelu", "silu": "silu", "swish": "silu"},
    **dict.fromkeys(("gelu_tanh", "gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_tanh"),
}


def activation(name: str) -> str:
    """Our name for an activation of transformers."""
    if name not in _ACTIVATIONS:
        raise ValueError(f"the activation {name!r} is not supported")
    return _ACTIVATIONS[name]


def config_for(embedder: Mapping[str, np.ndarray], **given: Any) -> TransformerConfig:
    """A model's configuration: what is `given`, and what its embedder's parameters show."""
    if "positions" in embedder:
        given |= {"position": "learned", "max_positions": len(embedder["positions"])}
    given |= {"tie_embeddings": "output" not in embedder, "logit_bias": "bias" in embedder}
    return stored_config(TransformerConfig, vocab_size=len(embedder["embedding"]), **given)


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty float32 array on a 64-byte boundary, which JAX takes on a CPU with no copy."""
    size = int(np.prod(shape))
    spare = np.empty(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


def read_tensors(files: Sequence[Path]) -> dict[str, Any]:
    """Each tensor by name, as something that gives an array when it is sliced."""
    found: dict[str, Any] = {}
    for file in files:
        if file.suffix != ".safetensors":
            found |= read_pytorch_file(file)
            continue
        try:
            opened = safetensors.safe_open(file, "numpy")
        except safetensors.SafetensorError as error:
            raise UserError(f"{file}: the weights are damaged: {error}") from error
        found |= {name: opened.get_slice(name) for name in opened.offset_keys()}
    return found


class Tensors:
    """Names are given without the "model." or "transformer." that some checkpoints put first."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._stored = {_PREFIXES.sub("", name): tensor for name, tensor in stored.items()}
        self._unread = set(filter(_IN_A_LAYER.match, self._stored))

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    def require_all_read(self) -> None:
        """A tensor left over in a layer stands for something that the model does and we do not."""
        if unread := sorted(itertools.filterfalse(_IDLE.search, self._unread)):
            raise ValueError(f"its tensor {unread[0]} is not supported, or not in config.json")

    def first(self, *names: str) -> np.ndarray:
        """The first of these tensors that is stored; tied ones are often stored only once."""
        return self.stack("{}", [next((name for name in names if name in self), names[0])])[0]

    def stack(self, pattern: str, layers: Sequence[object], transpose: bool = False) -> np.ndarray:
        """The tensors that `pattern` names for each layer, along a new first axis."""
        if not layers:
            raise ValueError("it has no layers")
        tensors = [self._stored[pattern.format(layer)] for layer in layers]
        self._unread -= {pattern.format(layer) for layer in layers}
        shapes = {x.shape if isinstance(x, np.ndarray) else tuple(x.get_shape()) for x in tensors}
        if len(shapes) > 1 or not (shape := max(shapes)):
            raise ValueError(f"{pattern.format('*')} has the shapes {sorted(shapes)}")
        stacked = _aligned((len(layers), *(shape[::-1] if transpose else shape)))
        strip = _TRANSPOSED_STRIP if transpose else _STRIP

        def fill(index: int, start: int) -> None:
            rows = slice(start, min(start + strip, shape[0]))
            (stacked[index].T if transpose else stacked[index])[rows] = tensors[index][rows]

        strips = itertools.product(range(len(layers)), range(0, shape[0], strip))
        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(lambda place: fill(*place), strips))
        return stacked

    def rescale(self, array: np.ndarray, scale: float = 1.0, shift: Any = 0.0) -> None:
        """The one way in which a mapping may change values, since it can be undone."""
        array *= scale
        array += shift

    def linear(self, pattern: str, layers: int, transpose: bool = True) -> dict[str, np.ndarray]:
        """PyTorch stores a linear layer as [out, in]; GPT-2's are [in, out] already, as ours.

        The memory is in PyTorch's order, in which a CPU takes it with no copy.
        """
        kernel = self.stack(f"{pattern}.weight", range(layers), not transpose).swapaxes(1, 2)
        return {"kernel": kernel, **self._bias(pattern, layers)}

    def linears(self, pattern: str, layers: int, **names: str) -> dict[str, Any]:
        """Several linear layers by our names. Their own names take the place of `*`."""
        return {ours: self.linear(pattern.replace("*", names[ours]), layers) for ours in names}

    def norm(self, pattern: str, layers: int) -> dict[str, np.ndarray]:
        scale = self.stack(f"{pattern}.weight", range(layers))
        return {"scale": scale, **self._bias(pattern, layers)}

    def final_norm(self, name: str) -> dict[str, np.ndarray]:
        return {key: value[0] for key, value in self.norm(name, 1).items()}

    def _bias(self, pattern: str, layers: int) -> dict[str, np.ndarray]:
        has_bias = f"{pattern}.bias".format(0) in self
        return {"bias": self.stack(f"{pattern}.bias", range(layers))} if has_bias else {}

    def embeddings(
        self, settings: Settings, *names: str, output: str = "lm_head.weight"
    ) -> dict[str, np.ndarray]:
        """The embedding, and the output layer where a config or the tensors say that it differs."""
        if settings.get("tie_word_embeddings") is False:  # then neither may stand in for the other
            return {"embedding": self.first(*names), "output": self.first(output)}
        embedding = self.first(*names, output)
        if output not in self or np.array_equal(embedding, own := self.first(output)):
            return {"embedding": embedding}
        return {"embedding": embedding, "output": own}


class ReversibleTensors(Tensors):
    """Remembers the arrays that it hands out, to read what is later written into them."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        super().__init__(stored)
        self._in_files = stored
        self._read: dict[str, list[np.ndarray]] = {name: [] for name in self._stored}
        self._rescaled: list[tuple[np.ndarray, float, Any]] = []

    def first(self, *names: str) -> np.ndarray:
        array = super().first(*names)
        for name in filter(self.__contains__, names):  # they are copies of one tied tensor
            self._read[name].append(array)
        return array

    def stack(self, pattern: str, layers: Sequence[object], transpose: bool = False) -> np.ndarray:
        stacked = super().stack(pattern, layers, transpose)
        for layer, array in zip(layers, stacked, strict=True):
            self._read[pattern.format(layer)].insert(0, array.T if transpose else array)
        return stacked

    def rescale(self, array: np.ndarray, scale: float = 1.0, shift: Any = 0.0) -> None:
        super().rescale(array, scale, shift)
        self._rescaled.append((array, scale, shift))

    def holds(self, view: np.ndarray) -> bool:
        return any(array.base is view.base for arrays in self._read.values() for array in arrays)

    def written(self, views: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Every tensor by its name in the file: as `views` have it, or else as it was stored."""
        while self._rescaled:
            array, scale, shift = self._rescaled.pop()
            array[...] = (array - shift) / scale
        used, found = {id(view.base) for view in views}, {}
        for name, stored in self._in_files.items():
            arrays = [x for x in self._read[_PREFIXES.sub("", name)] if id(x.base) in used]
            found[name] = np.asarray(arrays[0] if arrays else stored[...], order="C")
        return found
