import numpy as np
import open3d
import pytest
import torch
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.completion import network
from mealscope.completion.complete import Completer
from mealscope.completion.training import train
from mealscope.completion.training.examples import examples_of_a_scene
from mealscope.completion.training.meshes import read_mesh
from mealscope.completion.training.model import Model, loss
from mealscope.completion.training.scenes import columns
from mealscope.files.errors import InputError
from mealscope.scene.grid.surface import CELL_ML_PER_M, cell_centres_m
from mealscope.sim.families import TRAINED
from mealscope.sim.shapes import box, ellipsoid, place

EGG_MM = ellipsoid((28, 21, 21))


def write(path, vertices, faces):
    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(vertices), open3d.utility.Vector3iVector(faces.copy())
    )
    open3d.io.write_triangle_mesh(str(path), mesh.compute_triangle_normals())
    return path


@pytest.fixture(scope="module")
def examples():
    rngs = map(np.random.default_rng, range(5))
    return [each for rng in rngs for each in examples_of_a_scene(rng, TRAINED)]


def test_the_shipped_weights_are_small_and_numpy_agrees_with_torch(examples):
    model, weights = train.load(network.SHIPPED), network.load_weights(network.SHIPPED)
    assert sum(each.numel() for each in model.parameters()) < 1e6
    assert (network.SHIPPED / "network.pt").stat().st_size < 5e6
    layers = examples[0][: network.FEATURES].astype(np.float32)
    by_numpy = network.interpret(layers, network.forward(layers, weights), np)
    by_torch = torch.cat(model(torch.from_numpy(layers)[None])).detach().numpy()
    assert np.allclose(by_numpy, by_torch, atol=1e-4)


def test_training_lowers_the_loss_and_repeats_exactly(examples, monkeypatch):
    batch = torch.from_numpy(examples[0].astype(np.float32))[None]
    monkeypatch.setattr(train, "BATCH_CELLS", 1)
    first, second = (train.fit(examples[:1], 25, 0, lambda steps, _: steps) for _ in range(2))
    assert all(map(torch.equal, first.parameters(), second.parameters()))
    losses = [loss(model(batch[:, : network.FEATURES]), batch) for model in (first, Model())]
    assert losses[0] < 0.8 * losses[1]


def test_the_command_trains_on_a_labs_meshes_and_its_result_can_be_used(tmp_path, plate, see):
    write(tmp_path / "Egg.STL", EGG_MM.vertices_m, EGG_MM.faces)
    options = ["--meshes", tmp_path, "--mesh-unit", "mm", "--scenes", "10", "--steps", "2"]
    command = ["train", "--out", tmp_path / "new", *options]
    assert CliRunner().invoke(cli, list(map(str, command))).exit_code == 0
    plate.drop(EGG_MM.scaled(0.001), 1)
    own, shipped = (Completer("network", each) for each in (tmp_path / "new/network.pt", None))
    assert 0 < own.complete(see(plate))[1].volume_ml != shipped.complete(see(plate))[1].volume_ml
    assert "already holds" in str(CliRunner().invoke(cli, list(map(str, command))).exception)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".stl", ".off"])
def test_a_mesh_is_read_right_way_out(tmp_path, suffix):
    path = write(tmp_path / f"egg{suffix}", EGG_MM.vertices_m + 500, EGG_MM.faces[:, ::-1])
    assert read_mesh(path, 0.001).volume_ml == pytest.approx(EGG_MM.volume_ml / 1e9, rel=1e-3)


def test_unusable_meshes_are_refused_with_the_cause(tmp_path):
    (tmp_path / "text.ply").write_text("not a mesh")
    for path, unit_m, cause in [
        (tmp_path / "text.ply", 1, "no triangles"),
        (write(tmp_path / "open.ply", EGG_MM.vertices_m, EGG_MM.faces[9:]), 0.001, "not closed"),
        (write(tmp_path / "mm.ply", EGG_MM.vertices_m, EGG_MM.faces), 1, "--mesh-unit"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_mesh(path, unit_m)


def test_foreign_weights_are_refused(tmp_path):
    weights = dict(network.load_weights(network.SHIPPED))
    np.savez(tmp_path / "newer.npz", **weights | {"format": network.FORMAT + 1})
    np.savez(tmp_path / "short.npz", **weights | {"enter_weight": np.zeros((3, 3))})
    np.savez(tmp_path / "pickled.npz", format=np.array([{}]))
    (tmp_path / "empty.npz").touch()
    for path in [*tmp_path.iterdir(), tmp_path / "missing"]:
        with pytest.raises(InputError, match="mealscope train"):
            Completer("network", path)


def test_the_true_columns_of_a_ball_match_their_formula():
    top_m, bottom_m, thickness_m = columns(
        ellipsoid([0.03] * 3, points=96).moved(place(z=0.05)), 40
    )
    half_m = np.sqrt((0.03**2 - np.hypot(*cell_centres_m(40)) ** 2).clip(0))
    inner = half_m > 0.01
    assert np.allclose([(top_m - half_m)[inner], (bottom_m + half_m)[inner]], 0.05, atol=3e-4)
    assert thickness_m.sum() * CELL_ML_PER_M == pytest.approx(4 / 3 * np.pi * 27, rel=0.005)


def test_a_piece_dropped_half_on_another_leans_on_it(plate):
    plate.drop(box((0.03, 0.03, 0.015)).moved(place(0.025)), 1)
    plate.drop(box((0.07, 0.03, 0.01)), 2)
    plank = plate.portions[1].mesh
    assert plank.vertices_m[:, 2].min() == pytest.approx(plate.floor_m[52, 52], abs=0.002)
    assert plank.volume_ml == pytest.approx(21)
