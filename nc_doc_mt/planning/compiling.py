"""What the TPU compiler, and a count of matrix products, say about a program."""

import math
import re
from dataclasses import dataclass
from typing import Any

import jax
from jax.extend.core import jaxprs_in_params

from nc_doc_mt.core.errors import first_line
from nc_doc_mt.planning.topology import Slice

_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


@dataclass(frozen=True)
class Program:
    """A jitted function, and its arguments on a slice's devices. `work` says what one call does."""

    name: str
    work: str
    parameters: int
    function: Any
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Footprint:
    """`memory` is the bytes on each core, or None if the compiler refused without a figure.

    With no compiler it is that of the arguments alone, and `fits` is None if those do.

    `operations` are those of one call's matrix products over all cores, and `least_seconds` is
    their time at the chips' peak rate, with memory and communication taken as free.
    """

    name: str
    work: str
    topology: str
    parameters: int
    fits: bool | None
    memory: int | None
    capacity: int
    operations: int
    least_seconds: float

    def cells(self) -> dict[str, str]:
        """A row of a table, by its headings."""
        used = "over" if self.memory is None else f"{self.memory / 2**30:.2f} of"
        return {
            "Program": self.name,
            "TPU": self.topology,
            "One call": self.work,
            "Parameters": _prefixed(self.parameters, ""),
            "Memory a core": f"{used} {self.capacity // 2**30} GiB",
            "Fits": {True: "yes", False: "NO", None: "not known"}[self.fits],
            "Operations": _prefixed(self.operations, " ") + "FLOP",
            "Least time (estimate)": f"{_three_digits(self.least_seconds * 1000)} ms",
        }


def estimate(program: Program, tpu: Slice) -> Footprint:
    chip, traced = tpu.generation, program.function.trace(*program.arguments)
    arrays = jax.tree.leaves(program.arguments)
    held = sum(math.prod(x.sharding.shard_shape(x.shape)) * x.dtype.itemsize for x in arrays)
    without_compiler = None if held < chip.core_bytes else False, held
    fits, memory = _compile(traced) if tpu.has_compiler else without_compiler
    operations = count_operations(traced.jaxpr.jaxpr)
    return Footprint(
        name=program.name,
        work=program.work,
        topology=str(tpu),
        parameters=program.parameters,
        fits=fits,
        memory=memory,
        capacity=chip.core_bytes,
        operations=operations,
        least_seconds=operations / (chip.flops * tpu.chips),
    )


def _compile(traced: jax.stages.Traced) -> tuple[bool, int | None]:
    try:
        used = traced.lower().compile().memory_analysis()
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        needed = re.search(r"(?:required[^(]*\(|Used )([\d.]+)([KMGT])", first_line(error))
        return False, int(float(needed[1]) * _UNITS[needed[2]]) if needed else None
    assert used is not None
    held = used.argument_size_in_bytes + used.output_size_in_bytes - used.alias_size_in_bytes
    return True, held + used.temp_size_in_bytes + used.generated_code_size_in_bytes


def count_operations(jaxpr: Any) -> int:
    """Two for each multiply-add of a matrix product. A `while` loop counts as one round.

    The compiler's own count will not do: it takes a scan over 24 layers for one layer.
    """
    total = 0
    for equation in jaxpr.eqns:
        inner = [count_operations(part) for part in jaxprs_in_params(equation.params)]
        if equation.primitive.name == "dot_general":
            (summed, _), _ = equation.params["dimension_numbers"]
            left, result = equation.invars[0].aval.shape, equation.outvars[0].aval.shape
            total += 2 * math.prod(result) * math.prod(left[axis] for axis in summed)
        elif equation.primitive.name == "scan":
            total += sum(inner) * equation.params["length"]
        else:
            total += min(inner) if equation.primitive.name == "cond" else sum(inner)
    return total


def _prefixed(number: float, space: str) -> str:
    power = min(5, (len(str(int(number))) - 1) // 3)
    return f"{_three_digits(number / 1000**power)}{space}{' kMGTP'[power].strip()}"


def _three_digits(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"
