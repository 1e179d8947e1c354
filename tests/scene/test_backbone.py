import numpy as np
import pytest
from mealscope.scene.segment import backbone

PICTURE = np.random.default_rng(0).integers(256, size=(28, 42, 3), dtype=np.uint8)


def test_the_graph_is_built_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("MEALSCOPE_CACHE", str(tmp_path))
    weights = backbone.fetch_backbone()
    built = backbone.Backbone(weights).features(PICTURE)
    with monkeypatch.context() as patch:
        patch.setattr(backbone, "_graph", lambda _: pytest.fail("built again"))
        np.testing.assert_array_equal(backbone.Backbone(weights).features(PICTURE), built)
    (kept,) = tmp_path.iterdir()
    whole = kept.read_bytes()
    kept.write_bytes(whole[:100_000] + bytes(1000) + whole[101_000:])
    np.testing.assert_array_equal(backbone.Backbone(weights).features(PICTURE), built)
    assert kept.read_bytes() == whole


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MEALSCOPE_CACHE", str(tmp_path / "file" / "cache"))
    assert backbone.Backbone(backbone.fetch_backbone()).features(PICTURE).shape[:2] == (2, 3)
