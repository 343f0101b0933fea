"""A model for tests that the offline expander can draw on."""

from database.hashing import HashingEmbedder, HashingModel
from mocaption.database.words import content_words


class KnowingModel(HashingModel):
    def __init__(self, name=None):
        super().__init__(name or "starter")
        self._meanings = HashingEmbedder("meanings", 32)

    def entries(self):
        return self.training

    def phrases(self, texts):
        return self._meanings.embed([" ".join(content_words(text)) or "nothing" for text in texts])
