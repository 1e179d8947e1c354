"""The backbone and the head against their twins in torch, and when their files are not there."""

import numpy as np
import pytest
import torch
from mealscope.files.errors import InputError
from mealscope.scene.segment import backbone, head
from mealscope.scene.segment.backbone import Backbone, MissingBackbone, fetch_backbone
from mealscope.scene.segment.training import train
from mealscope.sim.meal import simulate
from safetensors.numpy import save_file
from safetensors.torch import load_file


def test_the_backbone_gives_the_features_of_transformers_dinov2():
    transformers = pytest.importorskip("transformers")
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    twin = transformers.Dinov2Model.from_pretrained(
        None, config=config, state_dict=load_file(fetch_backbone())
    )
    rgb = simulate("quick", size=(168, 126)).frame(0).colour
    pixels = torch.tensor((rgb / 255 - backbone.IMAGENET_MEAN) / backbone.IMAGENET_SD).float()
    with torch.no_grad():
        states = twin(pixels.permute(2, 0, 1)[None], output_hidden_states=True).hidden_states
        taps = [twin.layernorm(states[block + 1])[0, 1:] for block in backbone.TAPS]
    features = backbone.load_backbone().features(rgb)
    assert features.shape == (9, 12, 3 * backbone.WIDTH)
    for ours, theirs in zip(torch.tensor(features).flatten(0, 1).chunk(3, 1), taps, strict=True):
        error = (ours - theirs).norm(dim=1) / theirs.norm(dim=1)
        assert error.median() < 0.2, "more than products in 8 bits explain"


def test_a_saved_head_predicts_as_its_twin(tmp_path):
    torch.manual_seed(0)
    twin = train.Head(torch.randn(train.FEATURES), torch.rand(train.FEATURES) + 0.5).eval()
    train.save(twin, tmp_path)
    features, colours = 5 * torch.randn(1, 5, 7, train.FEATURES), torch.randn(1, 5, 7, 3)
    with torch.no_grad():
        logits, appearance = twin(features, colours)
    ours = head.predict(head.load_head(tmp_path), features[0].numpy(), colours[0].numpy())
    assert ours[0] == pytest.approx(logits[0].softmax(2).numpy(), abs=2e-3)
    assert ours[1] == pytest.approx(appearance[0].numpy(), abs=2e-3)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no readable"),
        (lambda path: path.write_bytes(b""), "no readable"),
        (lambda path: path.write_text("not a head"), "no readable"),
        (lambda path: np.savez(path, format=head.FORMAT + 1), "another version"),
    ],
)
def test_a_bad_head_gets_one_line(tmp_path, write, cause):
    write(tmp_path / head.FILE)
    with pytest.raises(InputError, match=f"{cause}.*mealscope outlines"):
        head.load_head(tmp_path)


def test_the_backbone_is_read_from_a_named_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MEALSCOPE_BACKBONE", str(tmp_path))
    with pytest.raises(MissingBackbone, match=r"holds no model\.safetensors"):
        fetch_backbone()
    (tmp_path / "model.safetensors").touch()
    assert fetch_backbone() == tmp_path / "model.safetensors"


def test_weights_that_are_cut_short_or_of_another_model_get_one_line(tmp_path):
    with fetch_backbone().open("rb") as whole:
        (tmp_path / "short").write_bytes(whole.read(100_000))
    save_file({"weight": np.zeros(3)}, tmp_path / "other")
    for name in ("short", "other"):
        with pytest.raises(MissingBackbone, match="download it again"):
            Backbone(tmp_path / name)
