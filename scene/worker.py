"""The worker, as the scene imports it."""

from ..stream.worker import Worker

__all__ = ["Worker"]
