"""A chat model's replies as candidates."""

import functools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nc_doc_mt.backends.model import ModelOptions
from nc_doc_mt.backends.prompts import Prompt
from nc_doc_mt.backends.server.chat import Chat, Reply
from nc_doc_mt.backends.server.client import Client, Rejected
from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import ModelInput

BYTES_A_TOKEN = 3  # the server has the tokenizer; few languages take more tokens than this says
_ROOM_FOR_CHATTER = 32  # tokens
_ROOM_FOR_THOUGHT = 2048
_FAILURES_IN_A_ROW = 3

logger = logging.getLogger(__name__)


@dataclass
class ChatProposer:
    """A `Proposer` that asks for the greedy reply, unless all are to be sampled, and for samples.

    A sentence gets no candidates if no reply holds a translation.
    """

    client: Client
    prompt: Prompt
    options: ModelOptions
    seed: int

    def __post_init__(self) -> None:
        self._chat, self._failures = Chat(self.client), 0

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        answers = self.client.side_by_side(functools.partial(self._answer, k=k), passages)
        for passage, (candidates, replies) in zip(passages, answers, strict=True):
            self._failures = 0 if candidates else self._failures + 1
            if self._failures:
                message = f"{passage.place}: {self.client.address} {_fault(replies)}"
                if self._failures >= _FAILURES_IN_A_ROW:
                    raise UserError(f"{message}, for {self._failures} sentences in a row")
                logger.warning("warning: %s", message)
            yield candidates

    def _answer(self, passage: ModelInput, k: int) -> tuple[list[Candidate], list[Reply]]:
        options, length = self.options, len(passage.text.encode()) / BYTES_A_TOKEN
        limit = int(options.max_length_ratio * length) + _ROOM_FOR_CHATTER
        greedy = {"messages": self.prompt.messages(passage), "max_tokens": limit, "temperature": 0}
        sampled = {**greedy, "temperature": options.temperature}
        sampled |= {"top_k": options.top_k} if options.top_k else {}
        try:
            replies = [] if options.sample else self._chat.replies(greedy, 1, self.seed)
            replies += self._chat.replies(sampled, k - len(replies), self.seed + 1)
            if not self._candidates(replies, passage):  # one more, with time to think
                roomy = {**sampled, "max_tokens": limit + _ROOM_FOR_THOUGHT}
                replies = self._chat.replies(roomy, 1, self.seed + 2)
        except Rejected as error:
            raise UserError(f"{passage.place}: {error}") from None
        return self._candidates(replies, passage), replies

    def _candidates(self, replies: list[Reply], passage: ModelInput) -> list[Candidate]:
        found = (self._candidate(reply, passage.text) for reply in replies)
        return [candidate for candidate in found if candidate.text]

    def _candidate(self, reply: Reply, source: str) -> Candidate:
        """The score is the reply's, up to the end of the line that has the translation."""
        lines = reply.text.split("\n")
        if reply.is_cut:
            del lines[-1]
        if not (text := self.prompt.translation("\n".join(lines), source)):
            return Candidate("")
        needed = next(
            count
            for count in range(1, len(lines) + 1)
            if self.prompt.translation("\n".join(lines[:count]), source) == text
        )
        score = 0.0
        for token, log_probability in reply.tokens:
            score += log_probability
            if (needed := needed - token.count("\n")) <= 0:
                break
        return Candidate(text, proposal=score if reply.tokens else None)


def _fault(replies: list[Reply]) -> str:
    if replies[0].is_refusal:
        return "refuses to translate"
    if replies[0].is_cut:
        return "does not finish its reply; if the model thinks first, turn that off at the server"
    return "gives an empty reply"
