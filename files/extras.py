"""What a plain install leaves out, and how to get it."""

import sys

EXTRAS = {"open3d": "train", "torch": "train", "sklearn": "foods", "tokenizers": "foods"}
CPU_TORCH = "--extra-index-url https://download.pytorch.org/whl/cpu"


def how_to_install(extra: str) -> str:
    """On Linux, torch would otherwise bring several GB for a GPU, which we never use."""
    index = f" {CPU_TORCH}" if extra == EXTRAS["torch"] and sys.platform == "linux" else ""
    return f'In mealscope\'s folder, run: pip install ".[{extra}]"{index}'
