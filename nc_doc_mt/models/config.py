"""The one configuration of which every Transformer here is a case."""

from dataclasses import dataclass, fields
from typing import Any

import gin

from nc_doc_mt.core.errors import UserError, require_choice

# These say how a model is run and not what it is. Here they have their plain values.
HOW_TO_RUN = {"dtype": "float32", "remat": False, "unroll_layers": False}
_CHOICES = {
    "activation": ("relu", "gelu", "gelu_tanh", "silu"),
    "norm": ("layer", "rms"),
    "position": ("sinusoidal", "learned", "rotary", "t5", "xl"),
    "head_norm": (None, "before", "after"),
    "dtype": ("float32", "bfloat16"),
}


@gin.configurable
@dataclass(frozen=True)
class TransformerConfig:
    """Sizes and options. The defaults are Transformer base, with the norm before each sublayer.

    A Document Transformer sets `context_sentences`; a Transformer-XL sets `position="xl"` and
    `window`.
    """

    vocab_size: int = 32000
    source_vocab_size: int | None = None  # None: the source shares the target's embeddings
    emb_dim: int = 512
    mlp_dim: int = 2048
    num_heads: int = 8
    head_dim: int = 64
    num_kv_heads: int | None = None  # fewer than num_heads for grouped-query attention
    num_layers: int = 6  # of the decoder, or of a language model
    num_encoder_layers: int = 6
    context_sentences: int = 0  # earlier source sentences that the model reads
    num_context_layers: int = 1

    activation: str = "relu"
    gated_mlp: bool = False
    norm: str = "layer"
    norm_epsilon: float = 1e-5
    post_norm: bool = False
    output_norm: bool = False  # a second norm, of each sublayer's output
    head_norm: str | None = None  # of queries and keys, "before" or "after" they are rotated
    use_bias: bool = True
    scale_attention: bool = True
    attention_cap: float | None = None  # bounds attention logits softly
    scale_embeddings: bool = True
    tie_embeddings: bool = True
    logit_scale: float = 1.0
    logit_bias: bool = False
    logit_cap: float | None = None

    position: str = "sinusoidal"
    max_positions: int = 1024  # the longest sequence that the model is given
    window: int | None = None  # a token sees itself and the window - 1 tokens before it
    rotary_base: float = 10000.0
    rotary_stretch: tuple[float, ...] = ()  # divides each rotary frequency, if given
    local_layers: tuple[int, ...] = ()  # the causal layers that see only `local_window` tokens
    local_window: int = 4096
    local_rotary_base: float | None = None  # those layers' own, which is not stretched
    relative_buckets: int = 32
    relative_max_distance: int = 128

    dropout_rate: float = 0.1  # of embeddings and of each sublayer's output
    dtype: str = "float32"  # of computation; parameters are float32
    remat: bool = False  # recompute each layer in the backward pass
    unroll_layers: bool = False  # slower to compile; faster to train on a CPU

    def __post_init__(self) -> None:
        # gin and JSON give lists, and a module's fields must be hashable.
        for name in ("rotary_stretch", "local_layers"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        for name, choices in _CHOICES.items():
            require_choice(f"TransformerConfig.{name}", getattr(self, name), choices)
        if (self.position == "xl") != bool(self.window):
            raise UserError("TransformerConfig.window and position = 'xl' go together")
        if self.num_heads % self.kv_heads:
            raise UserError("TransformerConfig.num_kv_heads must divide num_heads")

    @property
    def kv_heads(self) -> int:
        return self.num_kv_heads or self.num_heads


def stored_config(kind: Any, **given: Any) -> Any:
    """The configuration of existing weights. Every field is given, so gin can change none."""
    return kind(**{field.name: field.default for field in fields(kind)} | given)
