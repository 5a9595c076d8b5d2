"""What a `Translator` is told: its models, its search, and the presets that name them."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gin

from nc_doc_mt.backends.defaults import OPUS_MT, translation_models
from nc_doc_mt.backends.function import is_function
from nc_doc_mt.backends.model import DTYPES, ModelOptions
from nc_doc_mt.backends.server.model import ServerModel
from nc_doc_mt.core import config
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.pipeline.given_weights import merged, read_weights
from nc_doc_mt.pipeline.revising import KINDS
from nc_doc_mt.scores.own import checked_functions
from nc_doc_mt.search.beam import MODES
from nc_doc_mt.search.fast import FastSearch
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.text.languages import language

SEARCHES = ("exact", "fast")
PACE = ("requests", "request_timeout", "key_env")  # settings that change no result
_ENGLISH_LM, _MULTILINGUAL_LM = "openai-community/gpt2", "FacebookAI/xlm-roberta-base"
_COUNTS = {
    **dict.fromkeys(("k", "beam", "fast_first", "fast_rest"), (1, 1000)),
    **{"top_k": (0, 10**6), "seed": (0, 2**63), "model_parallelism": (1, 1024)},
    "proposal_context": (0, 32),
    "requests": (1, 1000),
    **{"max_context": (2, 2**20), "documents": (1, 4096)},  # these two may be None
}


@dataclass(frozen=True)
class Settings(ModelOptions):
    """The arguments of `Translator`, which are also its gin names. See docs/reference.md."""

    proposal: tuple[Any, ...] = ()  # names, or the user's functions
    channel: str | None = None
    lm: str | None = None
    one_model: bool = False
    source_lang: str | None = None
    target_lang: str | None = None
    proposal_prompt: str | None = None
    channel_prompt: str | None = None

    protect: bool = True
    k: int = 16
    vary: tuple[str, ...] = ()
    scores: Mapping[str, Any] = field(default_factory=dict)  # functions, or "module:function"
    weights: Weights = field(default_factory=Weights)
    mode: str = "doc"
    beam: int = 5
    fast_first: int = FastSearch.first
    fast_rest: int = FastSearch.rest

    given: Mapping[str, Any] | None = field(default_factory=dict, compare=False, repr=False)
    """What was set, to be laid over the defaults that suit it. None after a preset."""

    def __post_init__(self) -> None:
        choices = {"mode": MODES, "search": SEARCHES, "dtype": DTYPES}
        if self.dtype is None:
            del choices["dtype"]
        for name, allowed in choices.items():
            self._require(name, getattr(self, name) in allowed, f"one of {', '.join(allowed)}")
        self._require("protect", isinstance(self.protect, bool), "True or False")
        for name, (low, high) in _COUNTS.items():
            fits = isinstance(value := getattr(self, name), int) and low <= value <= high
            self._require(name, fits or value is None, f"a whole number from {low} to {high}")
        for name in ("temperature", "max_length_ratio", "request_timeout"):
            fits = isinstance(value := getattr(self, name), int | float) and 0 < value < math.inf
            self._require(name, fits, "a number above 0")

    def _require(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise UserError(f"{name} must be {what}, not {getattr(self, name)!r}")

    @property
    def fast(self) -> FastSearch | None:
        return FastSearch(self.fast_first, self.fast_rest) if self.search == "fast" else None

    @property
    def weights_in_use(self) -> Weights:
        return self.weights.in_use(self.mode)

    @property
    def revises(self) -> bool:
        """Whether the proposal is asked again, in the light of the draft."""
        return "context" in self.vary and self.mode == "doc" and self.weights["revision"] > 0

    def with_default_weights(self, defaults: Mapping[str, float]) -> "Settings":
        """Returns these settings with a weight for each of these scores that has none."""
        unnamed = {name: w for name, w in defaults.items() if name not in self.weights.as_dict()}
        return dataclasses.replace(self, weights=self.weights.updated(unnamed))

    def updated(self, options: Mapping[str, Any]) -> "Settings":
        """Returns these settings with the options that are not None, in any of their spellings."""
        changes = {name: value for name, value in options.items() if value is not None}
        for name in changes.keys() - (vars(self).keys() - {"given"}):
            raise TypeError(f"Translator has no setting {name!r}")
        if "proposal" in changes:
            experts = changes["proposal"]
            experts = experts if isinstance(experts, list | tuple) else [experts]
            changes["proposal"] = tuple(
                e if is_function(e) else _name("proposal", e) for e in experts
            )
        for role in changes.keys() & {"channel", "lm", "source_lang", "target_lang"}:
            changes[role] = _name(role, changes[role])
        if "weights" in changes:
            changes = {**read_weights(changes.pop("weights")), **changes}
        if "vary" in changes:
            changes["vary"] = _kinds(changes["vary"])
        if "scores" in changes:
            changes["scores"] = {**self.scores, **checked_functions(changes["scores"])}
        weights = changes.pop("weights", {})
        if self.given is not None:
            named = {**self.given.get("weights", {}), **weights}
            changes["given"] = {**self.given, **changes, "weights": named}
        changes = {**self._outdated_by(changes), **changes}
        return dataclasses.replace(self, weights=merged(self.weights, weights), **changes)

    def _outdated_by(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Forgets the models that were named for other languages than the new ones."""
        changed = {
            side
            for side in ("source_lang", "target_lang")
            if (old := getattr(self, side))
            and language(old).code != language(changes.get(side, old)).code
        }
        general = tuple(kind for kind in self.vary if kind == "context")
        outdated: dict[str, Any] = {"lm": None, "vary": general} if "target_lang" in changed else {}
        if changed and (self.channel or "").startswith(OPUS_MT):
            outdated |= {"proposal": (), "channel": None}
        return outdated

    def completed(self) -> "Settings":
        """Fills in what follows from the rest: the models of a pair, and their settings."""
        target = self.target_lang or "en"
        is_english = language(target).code == "en"
        if set(self.vary) - {"context"} and not is_english:
            raise UserError("only English has these variants: give --vary context, or none")
        if self.one_model and (llm := next((p for p in self.proposal if isinstance(p, str)), None)):
            roles: dict[str, Any] = {"channel": self.channel or llm, "lm": self.lm or llm}
            return dataclasses.replace(self, target_lang=target, **roles)
        names = [name for name in self.proposal if isinstance(name, str)]
        has_server = any(map(ServerModel.recognizes, names))
        if not (has_server or self.source_lang or self.target_lang):
            return self
        settings, models = self, {"lm": _ENGLISH_LM if is_english else _MULTILINGUAL_LM}
        if has_server:
            defaults = "server" if is_english or self.lm else "server_masked_lm"
            settings = self if self.channel else self._over(defaults)
        elif self.source_lang:
            if not self.proposal:
                settings = self._over("causal_lm" if is_english or self.lm else "masked_lm")
            with contextlib.suppress(UserError):  # raised again if a proposal is needed
                models["proposal"], models["channel"] = translation_models(self.source_lang, target)
        missing = {role: name for role, name in models.items() if not getattr(self, role)}
        settings = settings.updated({**missing, "target_lang": target})
        return dataclasses.replace(settings, given=self.given)

    def _over(self, defaults: str) -> "Settings":
        path = config.builtin_folder() / "defaults" / f"{defaults}.gin"
        return self if self.given is None else configured(os.fspath(path)).updated(self.given)


def _name(role: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise UserError(f"{role} must be a name, not {value!r}")
    return os.fspath(value)


def _kinds(given: Any) -> tuple[str, ...]:
    """Takes the kinds of variants as a list, or as text such as "context,terms" or "none"."""
    listed = given if isinstance(given, list | tuple | set) else str(given).split(",")
    names = {str(name).strip().lower() for name in listed}
    if names != {"none"} and not names <= KINDS.keys():
        raise UserError(f"vary must be none, or some of {', '.join(KINDS)}, not {given!r}")
    return tuple(kind for kind in KINDS if kind in names)


# Registered only to be bound: `configured` reads the bindings, and nothing else sees them.
gin.register("Translator", module="nc_doc_mt", denylist=["given"])(Settings)


def presets() -> list[str]:
    return sorted(path.stem for path in (config.builtin_folder() / "presets").glob("*.gin"))


def configured(
    preset: str | None = None,
    files: Sequence[str] = (),
    bindings: Sequence[str] = (),
    search_paths: Sequence[str] = (),
) -> Settings:
    """The settings of a preset, overridden by gin files and bindings. Leaves gin as it was."""
    settings = Settings() if preset is None else Settings(given=None)
    layers: list[tuple[Sequence[str], Sequence[str]]] = [(files, bindings)]
    if preset is not None:
        if not preset.endswith(".gin") and preset not in presets():
            raise UserError(f"there is no preset {preset!r}; there are {', '.join(presets())}")
        built_in = config.builtin_folder() / "presets" / f"{preset}.gin"
        layers.insert(0, ([preset if preset.endswith(".gin") else os.fspath(built_in)], ()))
    for layer in layers:
        with config.isolated():
            config.parse(*layer, search_paths)
            with config.configuring():
                settings = settings.updated(gin.get_bindings(Settings))
    return settings
