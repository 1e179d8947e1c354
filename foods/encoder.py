"""Pictures and phrases as unit vectors in one space, by a pretrained SigLIP. Each is made once."""

import hashlib
import importlib.util
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..files.errors import InputError
from ..files.extras import how_to_install
from .cache import cached

DEFAULT_ENCODER = "google/siglip-base-patch16-224"
ENCODER_VARIABLE = "MEALSCOPE_ENCODER"  # another SigLIP's name on Hugging Face, or a folder
SHIPPED = Path(__file__).with_name("phrases.npz")  # the built-in list, by the default encoder
WEIGHTS = "model.safetensors"
FILES = ["*.json", WEIGHTS]  # data only: never a pickle, never code
PATIENCE_S = 10
EXTRA = ("sklearn", "tokenizers")


class Encoder:
    """Loads each half of the model only when the cache cannot answer."""

    def __init__(self, source: str | None = None) -> None:
        require_extra()
        self.source = source or os.environ.get(ENCODER_VARIABLE) or DEFAULT_ENCODER
        self.folder = _fetch(self.source)
        self.fingerprint = _fingerprint(self.folder / WEIGHTS)

    def picture(self, rgb: np.ndarray) -> np.ndarray:
        content = b"picture %r " % (rgb.shape,) + rgb.tobytes()
        return self._cached(content, lambda: self._vision.see(rgb))

    def phrases(self, phrases: Sequence[str]) -> np.ndarray:
        with np.load(SHIPPED) as file:
            fits = file["encoder"] == self.fingerprint
            known = dict(zip(file["phrases"], file["vectors"], strict=True)) if fits else {}
        vectors = [
            known[each]
            if each in known
            else self._cached(b"phrase " + each.encode(), lambda each=each: self._text.read(each))
            for each in phrases
        ]
        vars(self).pop("_text", None)  # 200 MB that a meal does not need again
        return np.array(vectors, np.float32)

    def _cached(self, content: bytes, compute: Callable[[], np.ndarray]) -> np.ndarray:
        def vector() -> bytes:
            return unit(compute()).astype(np.float32).tobytes()

        return np.frombuffer(cached(self.fingerprint.encode() + content, vector), np.float32)

    @cached_property
    def _vision(self) -> Any:
        return self._load("Vision")

    @cached_property
    def _text(self) -> Any:
        return self._load("Text")

    def _load(self, half: str) -> Any:
        from . import siglip

        try:
            return getattr(siglip, half)(self.folder / WEIGHTS)
        except Exception as error:  # each file of a damaged model fails in its own way
            raise InputError(
                f"The model in {self.folder} cannot be loaded ({_gist(error)}). "
                f"Download {DEFAULT_ENCODER} again."
            ) from error


def require_extra() -> None:
    if not all(importlib.util.find_spec(package) for package in EXTRA):
        raise InputError(f"Naming foods needs the foods extra. {how_to_install('foods')}")


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _fetch(source: str) -> Path:
    """The model's folder. The network is asked only for a model that is not here yet."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        if not (folder / WEIGHTS).is_file():
            raise InputError(f"{folder} holds no {WEIGHTS}. Give the folder of a SigLIP model.")
        return folder
    import huggingface_hub as hub

    hub.logging.set_verbosity_error()
    try:
        needed = (WEIGHTS, "config.json", "tokenizer.json")
        found = [hub.try_to_load_from_cache(source, name) for name in needed]
        if all(isinstance(path, str) for path in found):
            return Path(str(found[0])).parent
        hub.model_info(source, timeout=PATIENCE_S)  # the download itself would wait and retry
        folder = Path(hub.snapshot_download(source, allow_patterns=FILES))
        (folder / WEIGHTS).stat()
    except Exception as error:  # of the network, the hub, the disk or the name
        raise InputError(
            f"The model {source} cannot be downloaded ({_gist(error)}). "
            f"Connect to the internet once, or set {ENCODER_VARIABLE} to a folder that holds it."
        ) from error
    return folder


def _fingerprint(weights: Path) -> str:
    """Tells models apart wherever they are kept, from samples of a file too long to read whole."""
    size = weights.stat().st_size
    digest = hashlib.sha256(b"%d" % size)
    with weights.open("rb") as file:
        for sample in range(64):
            file.seek(sample * size // 64)
            digest.update(file.read(4096))
    return digest.hexdigest()[:16]


def _gist(error: Exception) -> str:
    first_line = (str(error).strip() or type(error).__name__).splitlines()[0]
    return first_line.split(". ")[0][:100]
