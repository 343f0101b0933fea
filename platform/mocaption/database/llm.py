"""Expansion by a language model, as in the paper. Every answer is kept on disk as it arrives."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol

from tqdm import tqdm

from mocaption.database.entries import tidy
from mocaption.database.home import data_folder
from mocaption.errors import MocaptionError

Conversation = list[dict[str, str]]

INSTRUCTION = (
    "I will give you captions of human motion. For each, say what the limbs and the trunk do, in order, in "
    "one sentence of at most 45 words. Name no objects or purposes. Keep the caption's left and right, and "
    "name no side if it names none. Answer with the sentence alone."
)
EXAMPLES = {
    "a person throws a ball with the right hand": (
        "the right arm draws back above the shoulder, the trunk twists, then the arm swings forward and down"
    ),
    "someone sits down on a chair": "the trunk leans forward, both knees bend, and the hips lower",
}


class Chat(Protocol):
    @property
    def identity(self) -> str:
        """Equal for two only if they are the same model. It holds no secret."""

    def replies(self, conversations: Sequence[Conversation]) -> Iterator[tuple[int, str]]:
        """The reply to each conversation, with its index, as soon as it is there."""


class LlmExpander:
    def __init__(self, chat: Chat, cache: Path | None = None) -> None:
        self._chat = chat
        self._cache = cache or data_folder() / "expansions.sqlite"

    def __call__(self, captions: Sequence[str]) -> list[str]:
        keys = [self._key(caption) for caption in captions]
        try:
            self._cache.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._cache, timeout=60, isolation_level=None)) as cache:
                cache.execute(
                    "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"
                )
                self._fill(cache, dict(zip(keys, captions, strict=True)))
                return [_sentence(_cached(cache, key) or "") for key in keys]
        except (OSError, sqlite3.Error) as error:
            raise MocaptionError(f"{self._cache}: {error}") from error

    def _fill(self, cache: sqlite3.Connection, captions: dict[str, str]) -> None:
        if missing := [key for key in captions if _cached(cache, key) is None]:
            replies = self._chat.replies([conversation(captions[key]) for key in missing])
            for index, reply in tqdm(replies, "expanding", len(missing), unit=" captions", disable=None):
                cache.execute(
                    "INSERT OR IGNORE INTO replies VALUES (?, ?)", (missing[index], json.dumps(reply))
                )

    def _key(self, caption: str) -> str:
        return hashlib.sha256(json.dumps([self._chat.identity, conversation(caption)]).encode()).hexdigest()


def llm_expander(model: str, url: str | None = None) -> LlmExpander:
    """By a model at an OpenAI-compatible URL, or else by one from a folder or the Hugging Face hub."""
    from mocaption.database.endpoint import Endpoint
    from mocaption.database.local_llm import LocalLlm

    return LlmExpander(Endpoint(url, model) if url else LocalLlm(model))


def conversation(caption: str) -> Conversation:
    """The instruction opens the first turn, as some models have no system role."""
    turns = [*(text for pair in EXAMPLES.items() for text in pair), caption]
    turns[0] = f"{INSTRUCTION}\n\n{turns[0]}"
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]


def _cached(cache: sqlite3.Connection, key: str) -> str | None:
    row = cache.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else None


def _sentence(reply: str) -> str:
    """A reply less a model's reasoning, a lead-in such as "Here it is:", bullets and quotes."""
    answer = reply.rpartition("</think>")[2].partition("<think>")[0].strip()
    answer = re.sub(r"\A.*:\n|^[ \t]*(?:[-*]|\d+\.) ", "", answer, flags=re.MULTILINE)
    return tidy(answer).strip('"*` ')
