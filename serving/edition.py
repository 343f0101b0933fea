"""One model with its database, as it is named to every replica."""

from dataclasses import dataclass

from mocaption.config import ModelConfig
from mocaption.errors import MocaptionError
from mocaption.models.folder import ModelFolder
from mocaption.stages import used_by

from .config import READ
from .owner import SharedDatabase


@dataclass(frozen=True)
class Edition:
    location: str | None  # None for the starter, which each node finds in its own copy of the package
    id: str
    config: ModelConfig
    fingerprint: str  # of its text encoder
    database: SharedDatabase

    @classmethod
    def of(cls, location: str | None, folder: ModelFolder, database: SharedDatabase) -> "Edition":
        shared = folder.location if location else None
        return cls(shared, folder.id, folder.config, folder.embedder.fingerprint, database)

    @property
    def stages(self) -> list[str]:
        return [READ, *used_by(self.config)]

    def deployment(self, stage: str) -> str:
        """The model is part of the name, so no update can put two models' replicas behind one handle."""
        return f"{stage}-{self.id}"

    def folder(self, device: str) -> ModelFolder:
        folder = ModelFolder(self.location, device)
        if folder.id != self.id:
            raise MocaptionError(f"{folder.location} holds model {folder.id}, but {self.id} is being served")
        return folder
