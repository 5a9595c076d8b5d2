"""The AWD-LSTM language model (Merity et al. 2018)."""

from dataclasses import dataclass

import flax.linen as nn
import gin
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from nc_doc_mt.core.errors import require_choice
from nc_doc_mt.models.layers import Hidden, dropout, parameter, precision
from nc_doc_mt.models.tokens import Tokens

Memory = Float[Array, "layers batch 2 width"]
"""Each layer's output and cell, padded to the width of the widest layer."""
_Carry = tuple[Float[Array, "batch size"], Float[Array, "batch size"]]


@gin.configurable
@dataclass(frozen=True)
class LSTMConfig:
    """Sizes and regularisers. The defaults are those of Merity et al."""

    vocab_size: int = 32000
    emb_dim: int = 400  # also of the last layer, as the output layer is the embedding
    hidden_dim: int = 1150
    num_layers: int = 3
    weight_dropout: float = 0.5  # of the recurrent matrices' entries
    embedding_dropout: float = 0.1  # of whole word types
    input_dropout: float = 0.65  # this and the next two drop the same features all along a row
    hidden_dropout: float = 0.3
    output_dropout: float = 0.4
    activation_penalty: float = 2.0
    temporal_penalty: float = 1.0
    dtype: str = "float32"  # of the matrix products; parameters and cells are float32

    def __post_init__(self) -> None:
        require_choice("LSTMConfig.dtype", self.dtype, ("float32", "bfloat16"))

    def empty_memory(self, batch: int) -> Memory:
        return jnp.zeros((self.num_layers, batch, 2, max(self.emb_dim, self.hidden_dim)))


def _product(config: LSTMConfig, x: Array, matrix: Array) -> Array:
    rows = jnp.matmul(
        x.reshape(-1, x.shape[-1]).astype(config.dtype),
        matrix.astype(config.dtype),
        precision=precision(config),
        preferred_element_type=jnp.float32,
    )
    return rows.reshape(*x.shape[:-1], matrix.shape[-1])


class _Layer(nn.Module):
    """Gates come in the order input, forget, cell, output."""

    config: LSTMConfig
    size: int

    @nn.compact
    def __call__(
        self, x: Hidden, tokens: Tokens, carry: _Carry, train: bool
    ) -> tuple[Hidden, _Carry]:
        config = self.config

        def uniform(key: Array, shape: tuple[int, ...]) -> Array:
            return jax.random.uniform(key, shape, minval=-1.0) * self.size**-0.5

        kernel = parameter(self, "kernel", uniform, embed=x.shape[-1], mlp=4 * self.size)
        recurrent = parameter(self, "recurrent", uniform, embed=self.size, mlp=4 * self.size)
        bias = parameter(self, "bias", uniform, mlp=4 * self.size)
        recurrent = dropout(self, recurrent, config.weight_dropout * train)

        def read(before: _Carry, token: tuple[Array, Array, Array]) -> tuple[_Carry, Array]:
            gates, is_first, is_real = token
            output, cell = (jnp.where(is_first[:, None], 0, part) for part in before)
            i, f, g, o = jnp.split(gates + _product(config, output, recurrent), 4, axis=-1)
            cell = nn.sigmoid(f) * cell + nn.sigmoid(i) * jnp.tanh(g)
            output = nn.sigmoid(o) * jnp.tanh(cell)
            real = is_real[:, None]
            return (jnp.where(real, output, before[0]), jnp.where(real, cell, before[1])), output

        inputs = (_product(config, x, kernel) + bias, tokens.positions == 0, tokens.segments > 0)
        carry, outputs = jax.lax.scan(read, carry, jax.tree.map(_swap_batch_and_time, inputs))
        return _swap_batch_and_time(outputs), carry


def _swap_batch_and_time(x: Array) -> Array:
    return jnp.swapaxes(x, 0, 1)


class LSTMLM(nn.Module):
    """Predicts each token of a document from those before it.

    A token at position 0 resets the memory, and padding leaves it as it is. In training, the
    activation penalties, summed over tokens, are sown in the collection "penalties".
    """

    config: LSTMConfig

    def setup(self) -> None:
        config, vocab = self.config, self.config.vocab_size
        normal = nn.initializers.normal(0.06)
        self.embedding = parameter(self, "embedding", normal, vocab=vocab, embed=config.emb_dim)
        self.bias = parameter(self, "bias", nn.initializers.zeros, vocab=vocab)
        sizes = [config.hidden_dim] * (config.num_layers - 1) + [config.emb_dim]
        self.layers = [_Layer(config, size) for size in sizes]

    def __call__(
        self, tokens: Tokens, memory: Memory | None = None, train: bool = False
    ) -> tuple[Float[Array, "batch length vocab"], Memory | None]:
        """Returns the logits of a stretch of text, and the memory for the stretch that follows."""
        start = self.config.empty_memory(len(tokens.ids)) if memory is None else memory
        hidden, end = self.read(tokens, jax.lax.stop_gradient(start), train)
        logits = nn.with_logical_constraint(self.logits(hidden), ("batch", "length", "vocab"))
        return logits, None if memory is None else end

    def read(self, tokens: Tokens, memory: Memory, train: bool = False) -> tuple[Hidden, Memory]:
        """Returns the last layer's outputs, and the memory after each row's last token."""
        config = self.config
        words = dropout(self, jnp.ones(config.vocab_size), config.embedding_dropout * train)
        x = jnp.take(self.embedding, tokens.ids, axis=0) * jnp.take(words, tokens.ids)[..., None]
        for index, layer in enumerate(self.layers):
            x = self._drop(x, (config.hidden_dropout if index else config.input_dropout) * train)
            carry = (memory[index, :, 0, : layer.size], memory[index, :, 1, : layer.size])
            x, carry = layer(x, tokens, carry, train)
            memory = memory.at[index, :, :, : layer.size].set(jnp.stack(carry, axis=1))
        dropped = self._drop(x, config.output_dropout * train)
        if train:
            real = tokens.segments > 0
            continues = (real & (tokens.positions > 0))[:, 1:]
            size = (jnp.square(dropped).mean(axis=-1) * real).sum()
            change = (jnp.square(jnp.diff(x, axis=1)).mean(axis=-1) * continues).sum()
            penalty = config.activation_penalty * size + config.temporal_penalty * change
            self.sow("penalties", "activations", penalty)
        return dropped, memory

    def logits(self, hidden: Float[Array, "*shape embed"]) -> Float[Array, "*shape vocab"]:
        return _product(self.config, hidden, self.embedding.T) + self.bias

    def _drop(self, x: Hidden, rate: float) -> Hidden:
        return x * dropout(self, jnp.ones_like(x[:, :1]), rate)
