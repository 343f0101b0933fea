"""The caption database: captions, found by their low-level text. Nothing here needs torch or Ray."""

from mocaption.database.catalogue import Catalogue, Page, Stats
from mocaption.database.database import AddReport, CaptionDatabase
from mocaption.database.drafts import Draft, ImportReport, Rejection
from mocaption.database.entries import TRAINING, Entry, Match
from mocaption.database.expansion import Expander
from mocaption.database.home import default_location
from mocaption.database.importing import add_captions
from mocaption.database.llm import llm_expander
from mocaption.database.model import Embedder, Model
from mocaption.database.opening import is_server, open_database, open_store
from mocaption.database.sources import GLOSSARY, read_source
from mocaption.database.store import Generation, Store

__all__ = [
    "GLOSSARY",
    "TRAINING",
    "AddReport",
    "CaptionDatabase",
    "Catalogue",
    "Draft",
    "Embedder",
    "Entry",
    "Expander",
    "Generation",
    "ImportReport",
    "Match",
    "Model",
    "Page",
    "Rejection",
    "Stats",
    "Store",
    "add_captions",
    "default_location",
    "is_server",
    "llm_expander",
    "open_database",
    "open_store",
    "read_source",
]
