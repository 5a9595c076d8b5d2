"""The least that a start must do: import JAX, and read the given safetensors files."""

import sys

import jax
import safetensors.numpy

if __name__ == "__main__":
    jax.block_until_ready([jax.device_put(safetensors.numpy.load_file(p)) for p in sys.argv[1:]])
