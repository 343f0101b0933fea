"""Text to token ids and back, with a way to write words that the vocabulary lacks.

A decoder trained from scratch has a small vocabulary of whole words. A word outside it that appears in a
retrieved caption is lent a spare token, a slot, for the length of one prompt. So the decoder can write a
word that it first meets in the database. A pretrained tokenizer spells any word, and has no slots.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

WORD = r"\w+(?:['-]\w+)*|[^\w\s]"
END, UNKNOWN = "<end>", "<unknown>"
SLOTS = [f"<slot{number}>" for number in range(8)]
MAX_LOW_LEVEL_TOKENS = 128
MAX_CAPTION_TOKENS = 64

Loans = dict[str, int]  # the slots lent within one prompt, by word


class Written(NamedTuple):
    text: str
    probability: float  # the geometric mean over its tokens


def tidy(text: str) -> str:
    """Text as the decoder reads and writes it."""
    return " ".join(text.lower().split()).rstrip(". ")


def words_of(text: str) -> list[str]:
    return re.findall(WORD, tidy(text))


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a caption stays text
        self.whole_words = isinstance(tokenizer.model, models.WordLevel)
        self.unknown: int | None = tokenizer.token_to_id(UNKNOWN) if self.whole_words else None
        self.slots = [token for slot in SLOTS if self.whole_words and (token := tokenizer.token_to_id(slot))]

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "Vocabulary":
        """Nothing is tidied away, so another vocabulary's words, "." among them, all come through."""
        words = sorted({word for text in texts for word in re.findall(WORD, text.lower())})
        ids = {word: index for index, word in enumerate([END, UNKNOWN, *SLOTS, *words])}
        tokenizer = Tokenizer(models.WordLevel(ids, unk_token=UNKNOWN))
        tokenizer.normalizer = normalizers.Lowercase()
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(WORD), "removed", invert=True)
        return cls(tokenizer)

    @classmethod
    def from_json(cls, text: str) -> "Vocabulary":
        return cls(Tokenizer.from_str(text))

    def lend(self, text: str, loans: Loans) -> None:
        """Give a slot to each new word of a retrieved caption, while slots last."""
        for word in words_of(text):
            if len(loans) == len(self.slots):
                return
            if self.tokenizer.token_to_id(word) is None and word[0].isalnum() and word not in loans:
                loans[word] = self.slots[len(loans)]

    def encode(self, text: str, loans: Loans | None = None) -> list[int]:
        text = tidy(text)
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        lent = loans or {}
        return [
            lent.get(text[start:end], token)
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
        ]

    def decode(self, tokens: list[int], loans: Loans) -> str:
        if not self.whole_words:
            return tidy(self.tokenizer.decode(tokens))
        lent = {slot: word for word, slot in loans.items()}
        text = " ".join(lent.get(token) or str(self.tokenizer.id_to_token(token)) for token in tokens)
        return tidy(re.sub(r" (?=[,.;:!?)/])|(?<=[(/]) ", "", text))

    def spelling(self, texts: Iterable[str]) -> frozenset[int]:
        """The tokens that spell the words of these texts, at the start of a text or later in it."""
        words = {word for text in set(texts) for word in tidy(text).split()}
        forms = words | {word for joined in words for word in words_of(joined)}
        encodings = (self.tokenizer.encode(f"{form} {form}", add_special_tokens=False) for form in forms)
        return frozenset(token for encoding in encodings for token in encoding.ids)

    def unwritable(self, loans: Loans) -> list[int]:
        """The tokens that stand for no word in this prompt."""
        return [] if self.unknown is None else [self.unknown, *self.slots[len(loans) :]]
