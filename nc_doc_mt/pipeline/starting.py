"""Before any work: which models a run needs, and whether they can take all of its input."""

from collections.abc import Sequence

from nc_doc_mt.core.documents import Document
from nc_doc_mt.core.pools import open_slots
from nc_doc_mt.pipeline.checks import check_candidates, check_sources
from nc_doc_mt.pipeline.flow import Flow
from nc_doc_mt.pipeline.roles import Roles
from nc_doc_mt.protection.masks import Masker
from nc_doc_mt.scores.context import needs_lm
from nc_doc_mt.scores.filling import lacking
from nc_doc_mt.scores.registry import SCORES


def checked_flow(
    roles: Roles, documents: Sequence[Document], proposing: bool, searching: bool
) -> Flow:
    """Loads the models and checks the input against them, so that nothing fails late."""
    scores, has_work = _scores(roles, for_later=not searching), bool(open_slots(documents))
    if proposing:
        needed = ["proposal", *scores] if has_work and roles.required("proposal") else []
    else:
        check_candidates(documents)
        needed = [name for name in scores if lacking(documents, name)]
    asks = has_work and (proposing or _asks_for_variants(roles, "proposal" in needed))
    needed += ["proposal", *scores] if asks else []
    needed = [role for role in ("proposal", "channel") if role in needed and roles.models(role)]
    masker = roles.masker(next(iter(needed), None))
    flow = Flow(roles, masker, scores, asks)
    if searching and any(d.sentences for d in documents) and uses_lm(flow, documents):
        roles.lm.start()
    check_sources(documents, roles, needed, masker)
    running: dict[str, list[str]] = {}
    for model in roles.opened.values():
        running.setdefault(model.runs_as() or "", []).append(model.name)
    if ways := [f"{', '.join(names)} in {how}" for how, names in running.items() if how]:
        roles.notice(f"running {'; '.join(ways)}")
    if proposing:
        _announce_requests(roles, documents, masker, revises=searching)
    return flow


def uses_lm(flow: Flow, pools: Sequence[Document]) -> bool:
    """For its scores, or to find branches."""
    s, direction = flow.roles.settings, flow.roles.direction("proposal")
    if needs_lm(s.weights_in_use.as_dict(), pools):
        return True
    if not (s.revises and (flow.asks_proposal or _was_revised(pools))):
        return False
    return any(model.brancher(direction) for model in flow.roles.models("proposal")[:1])


def _was_revised(pools: Sequence[Document]) -> bool:
    every = (candidate for slot in open_slots(pools) for candidate in slot.sentence.candidates)
    return any(candidate.variant == "context" for candidate in every)


def _scores(roles: Roles, for_later: bool) -> list[str]:
    """Those with a weight. A pool that is kept has the proposal's, which later runs rank by."""
    s = roles.settings
    names = list(dict.fromkeys([*SCORES, *s.scores]))
    wanted = {name for name in names if s.weights_in_use[name]}
    wanted |= {"glossary"} if roles.glossary else set()
    if for_later:
        wanted = {*wanted, "proposal"} - (set() if s.channel else {"channel"})
        wanted.discard("terms")  # which a later run's pins would change
    return [name for name in names if name in wanted]


def _asks_for_variants(roles: Roles, is_loaded: bool) -> bool:
    """Given candidates need no proposal, so a default one is not fetched for this alone."""
    s, weights = roles.settings, roles.settings.weights_in_use
    is_named = s.given is None or "proposal" in s.given
    wants = roles.glossary or "terms" in s.vary or s.revises
    return bool(s.proposal and weights.proposal and (is_named or is_loaded) and wants)


def _announce_requests(
    roles: Roles, documents: Sequence[Document], masker: Masker, revises: bool
) -> None:
    s = roles.settings
    for model in (model for model in roles.models("proposal") if model.is_remote):
        masks = [masker.mask(slot.source) for slot in open_slots(documents)]
        passages = sum(1 + len(mask.marked.phrases) for mask in masks if not mask.is_verbatim)
        again = len(masks) * (revises and s.revises)
        again += 2 * sum(bool(roles.glossary and roles.glossary.required(m.source)) for m in masks)
        count = model.most_requests(passages, s.k) + model.most_requests(again, 1)
        count += 2  # to learn whether it can score, and whether its kept answers still hold
        roles.notice(f"up to {count} requests for {len(masks)} sentences")
