"""Finding a pretrained encoder's files. Only safetensors are read, so nothing is unpickled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dubio.base.errors import InputError, listing
from dubio.base.files import read_json
from dubio.base.progress import say

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
# What timm takes where a config is silent.
_USUAL_INPUT = {"input_size": (3, 224, 224), "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
# An old config is flat, and holds these too, which timm does not accept among the rest.
_NOT_CONFIG = ("num_features", "labels", "model_args")


@dataclass(frozen=True)
class Published:
    """An encoder as its authors published it: a timm architecture with its arguments, input and weights."""

    architecture: str
    arguments: Mapping[str, Any]
    config: Mapping[str, Any]
    weights: Path


def find_published(name: str) -> Published:
    """An encoder by timm's name, by `hf-hub:owner/name`, or from a folder that timm saved.

    Files that are already on disk are used without any connection.
    """
    config, weights = local_files(name)
    if config.is_file():
        if not weights.is_file():
            raise InputError(
                f"{weights.parent} has no {_WEIGHTS}. Other forms of weights can run code, and are not read."
            )
    else:
        repository = _repository(name)
        config, weights = _fetch(repository, _CONFIG), _fetch(repository, _WEIGHTS)
    described = read_json(config)
    if "architecture" not in described:
        raise InputError(f"{name} is not a timm model: its {_CONFIG} names no architecture.")
    stated = {key: value for key, value in described.get("pretrained_cfg", described).items() if key not in _NOT_CONFIG}
    return Published(described["architecture"], described.get("model_args") or {}, _USUAL_INPUT | stated, weights)


def local_files(name: str) -> tuple[Path, Path]:
    """Where an encoder's config and weights are, if its name is that of a folder."""
    folder = Path(name.removeprefix("local-dir:"))
    return folder / _CONFIG, folder / _WEIGHTS


def encoder_name(name: str) -> str:
    """An encoder's name for others to read: of a folder, which may tell of people or projects, only the last part."""
    on_hub = re.fullmatch(r"(hf[-_]hub:)?\w[\w.-]*/[\w.@-]+", name) and not local_files(name)[0].is_file()
    return name if on_hub else re.split(r"[\\/]", name.rstrip("\\/"))[-1]


def _repository(name: str) -> str:
    bare = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if "/" in bare and not (bare.startswith("timm/") and "." not in bare):
        return bare
    from difflib import get_close_matches

    import timm

    bare = bare.removeprefix("timm/")
    try:
        config = timm.models.get_pretrained_cfg(bare)
    except RuntimeError:
        config = None
    if config is None or not config.hf_hub_id:
        close = get_close_matches(bare, timm.list_pretrained())
        hint = f"Close names are {listing(close)}." if close else "Try resnet18, or hf-hub:owner/name."
        raise InputError(f"There is no pretrained timm encoder called {name!r}. {hint}")
    return str(config.hf_hub_id)


def _fetch(repository: str, file: str) -> Path:
    import huggingface_hub

    repository, _, revision = repository.partition("@")
    try:
        known = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision or None)
        if isinstance(known, str):
            return Path(known)
        say(f"Fetching {file} of {repository}.")
        return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision or None))
    except Exception as error:  # The hub's client passes on the errors of its HTTP library.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise InputError(
            f"{file} of the encoder {repository} could not be fetched: {cause} Check the name and the connection, "
            f"or copy its {_CONFIG} and {_WEIGHTS} into a folder and give that as --model."
        ) from error
