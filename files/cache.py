"""Where results that can be made again are kept."""

import os
from pathlib import Path

CACHE_VARIABLE = "MEALSCOPE_CACHE"


def cache_folder() -> Path:
    """Beside the models that they come from. It may not exist yet."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(os.environ.get(CACHE_VARIABLE) or Path(HF_ASSETS_CACHE) / "mealscope")
