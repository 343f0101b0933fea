"""From presets, YAML files and overrides to a typed config, and back."""

import re
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any, TypeVar, cast

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from mocaption import storage
from mocaption.config.faults import faults_in
from mocaption.config.schema import Config
from mocaption.errors import MocaptionError

Section = TypeVar("Section")


def presets() -> dict[str, str]:
    """Each preset's YAML, by name."""
    files = sorted(resources.files("mocaption.configs").iterdir(), key=lambda file: file.name)
    return {f.name.removesuffix(".yaml"): f.read_text("utf-8") for f in files if f.name.endswith(".yaml")}


def load_config(source: str, overrides: Sequence[str] = ()) -> Config:
    """A preset or YAML file with `key=value` overrides, checked whole before anything starts."""
    for override in overrides:
        if not re.match(r"[\w.]+=", override):
            raise MocaptionError(f"an override is written key=value, not {override!r}")
    try:
        config = build(Config, *_layers(source), OmegaConf.from_dotlist(list(overrides)))
    except yaml.YAMLError as error:
        raise MocaptionError(f"{source}: {' '.join(str(error).split())}") from error
    for fault in faults_in(config):
        raise MocaptionError(fault)
    return config


def build(schema: type[Section], *layers: Any) -> Section:
    try:
        return cast(Section, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), *layers)))
    except MissingMandatoryValue as error:
        raise MocaptionError(f"{error.full_key} is required: add {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise MocaptionError(": ".join(filter(None, (error.full_key, str(error).splitlines()[0])))) from error


def as_plain(section: object) -> dict[str, Any]:
    """A config as JSON's types."""
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.structured(section), enum_to_str=True))


def _layers(source: str) -> list[Mapping[str, Any]]:
    """The source's settings, after those of the preset that it extends."""
    known = presets()
    if source not in known and (not storage.exists(source) or storage.is_folder(source)):
        raise MocaptionError(f"{source} is neither a file nor a preset ({', '.join(known)})")
    settings = yaml.safe_load(known[source] if source in known else storage.read_bytes(source)) or {}
    if not isinstance(settings, dict):
        raise MocaptionError(f"{source}: a config is a YAML mapping of keys to values")
    if "extends" not in settings:
        return [settings]
    if (parent := str(settings.pop("extends"))) not in known:
        raise MocaptionError(f"{source}: extends names a preset ({', '.join(known)}), not {parent!r}")
    return [*_layers(parent), settings]
