"""The gin flags, spelled as in t5x."""

import argparse
from collections.abc import Sequence


def expand_gin_flags(arguments: Sequence[str]) -> list[str]:
    """Rewrites each `--gin.NAME=VALUE` as the `--gin_bindings` flag that it stands for."""
    return [
        f"--gin_bindings={word.removeprefix('--gin.')}" if word.startswith("--gin.") else word
        for word in arguments
    ]


def add_gin_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("gin")
    group.add_argument(
        "--gin_file", action="append", default=[], metavar="FILE", help="a gin file; may repeat"
    )
    group.add_argument(
        "--gin_bindings",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a binding that overrides the files; may repeat; also written --gin.NAME=VALUE",
    )
    group.add_argument(
        "--gin_search_paths",
        action="extend",
        type=lambda paths: paths.split(","),
        default=[],
        metavar="DIR[,DIR]",
        help="where to look for gin files, before the built-in ones",
    )
