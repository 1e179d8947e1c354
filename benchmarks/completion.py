"""Volume error, Chamfer distance and interval coverage of each way to complete a food.

    python benchmarks/completion.py [--scans FOLDER] [--views N] [--any-camera] [--network DIR]

One food lies on a plate and is rendered from a random direction, overhead to 55 degrees of tilt.
The floor is exact, so this measures completion alone. A scan is an .npz of vertices and faces.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from mealscope.completion.complete import Completer
from mealscope.completion.evidence import gather
from mealscope.completion.interval import served_volume
from mealscope.completion.mesh import closed_mesh
from mealscope.completion.shape import Shape
from mealscope.completion.training.observe import Rig, glance, random_rig, snapshot_of
from mealscope.completion.training.scenes import Scene
from mealscope.scene.grid.surface import CELL_M
from mealscope.sim.families import HELD_OUT, TRAINED, mound, spoon_out
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import Dish, Mesh, place
from mealscope.stream.frame import transform
from scipy.spatial import ConvexHull, KDTree

CELLS = 120
PLATE = Dish(radius_m=0.15, floor_share=0.75, wall_share=0.9)
SCANS = Path(__file__).parents[2] / "shared/real/ycb-fruit"
METHODS = ("height field", "convex hull", "symmetry", "network", "auto")
SAMPLES = 8000


def lay(rng, piece):
    """A scene with the piece on a plate, or with a heap if there is none."""
    scene = Scene(CELLS, PLATE)
    if piece is None:
        heap_m = mound(rng, scene.x_m, scene.y_m, rng.uniform(0.035, 0.06))
        scene.pour(spoon_out(rng, scene.x_m, scene.y_m, heap_m, rng.integers(3)), 1)
    else:
        x, y, _ = piece.centre_m
        scene.drop(piece.moved(place(yaw=rng.uniform(0, 2 * np.pi)) @ place(-x, -y)), 1)
    return scene


def observe(rng, scene, views, any_camera):
    if any_camera:
        rig = random_rig(rng)
    else:
        sensor = Sensor(int(rng.integers(2**31)), drift_m=0)
        rig = Rig(sensor, 615, rng.uniform(0.35, 0.65), 4, smoothing_px=0, swollen=False, holes=0)
    tilt_deg, heading = rng.uniform(0, 55), rng.uniform(0, 2 * np.pi)
    headings = heading + np.arange(views) * 2 * np.pi / views
    glances = [glance(rng, scene, rig, tilt_deg, each) for each in headings]
    snapshot = snapshot_of(rng, scene, glances, rough=False)
    return replace(snapshot, layout=replace(snapshot.layout, food=snapshot.layout.food.clip(0, 1)))


def outline(snapshot):
    food = snapshot.layout.food.astype(np.uint8)
    return cv2.morphologyEx(food, cv2.MORPH_CLOSE, np.ones((5, 5))) > 0


def height_field(snapshot):
    floor_m = snapshot.layout.floor_m
    height_m = gather(snapshot, np.s_[:, :]).height_m * outline(snapshot)
    return Mesh(*closed_mesh(Shape(floor_m + height_m, floor_m, 0, "height field")))


def convex_hull(snapshot):
    """Of the food's seen points, and the spot on the floor under their middle."""
    points = np.vstack(
        [
            transform(view.dish_from_camera, view.pinhole.unproject(view.depth_m)[view.depth_m > 0])
            for view in snapshot.views
        ]
    )
    x, y = (points[:, :2] / CELL_M + CELLS / 2).astype(int).clip(0, CELLS - 1).T
    floor_m = snapshot.layout.floor_m[y, x]
    food = outline(snapshot)[y, x] & (points[:, 2] > floor_m + 0.003)
    points = np.vstack([points[food], [*points[food, :2].mean(axis=0), floor_m[food].mean()]])
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices].swapaxes(0, 1)
    inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1, keepdims=True) < 0
    return Mesh(points, np.where(inward, hull.simplices[:, ::-1], hull.simplices))


def sample(mesh):
    rng, corners = np.random.default_rng(0), mesh.vertices_m[mesh.faces].astype(float)
    area = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
    chosen = corners[rng.choice(len(area), SAMPLES, p=area / area.sum())]
    return np.einsum("nc,ncx->nx", rng.dirichlet([1, 1, 1], SAMPLES), chosen)


def chamfer_mm(a, b):
    """The mean distance from each surface to the other, averaged."""
    return 500 * (KDTree(a).query(b)[0].mean() + KDTree(b).query(a)[0].mean())


def judge(scene, snapshot, completers):
    """By method: the signed error in %, Chamfer distance, coverage, interval width in % and ms."""
    truth = scene.portions[0].mesh
    true_points, results = sample(truth), {}
    for method in METHODS:
        started_s = time.process_time()
        if method in completers:
            shape = completers[method].complete(snapshot)[1]
            ms = 1000 * (time.process_time() - started_s)
            (ml, sd_ml), mesh = served_volume(shape, snapshot), Mesh(*closed_mesh(shape))
            covered, width = abs(ml - truth.volume_ml) <= 1.96 * sd_ml, 392 * sd_ml / max(ml, 0.1)
        else:
            mesh = (height_field if method == "height field" else convex_hull)(snapshot)
            ml, covered, width, ms = mesh.volume_ml, np.nan, np.nan, np.nan
        distance_mm = chamfer_mm(true_points, sample(mesh)) if len(mesh.faces) else np.nan
        results[method] = 100 * (ml / truth.volume_ml - 1), distance_mm, 100 * covered, width, ms
    return results


def print_table(title, methods, rows, cell):
    print(f"\n| {title} | n | {' | '.join(methods)} |\n|---|---|{'---|' * len(methods)}")
    for name, trials in rows.items():
        cells = [cell(*np.array([trial[method] for trial in trials]).T) for method in methods]
        print(f"| {name} | {len(trials)} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=Path, default=SCANS)
    parser.add_argument("--trials", type=int, default=24, help="for each family or scan")
    parser.add_argument("--views", type=int, default=1, help="spaced evenly round the plate")
    parser.add_argument("--any-camera", action="store_true", help="as varied as in training")
    parser.add_argument("--network", type=Path, help="a folder from `mealscope train`")
    args = parser.parse_args()
    completers = {method: Completer(method, args.network) for method in METHODS[2:]}
    for completer in completers.values():
        completer.warm_up()

    sources = [("**kept out**", family.__name__, family) for family in HELD_OUT]
    for path in sorted(args.scans.glob("*.npz")):
        scan = np.load(path)
        mesh = Mesh(scan["vertices"].astype(float), scan["faces"].astype(np.int64))
        sources.append(("**real scans**", path.stem, lambda _, mesh=mesh: mesh))
    if len(sources) == len(HELD_OUT):
        print(f"No scans in {args.scans}: they are left out.")
    sources.append((None, "trained families", lambda rng: rng.choice(TRAINED)(rng)))
    sources.append((None, "heaps", lambda _: None))

    rows = defaultdict(list)
    for group, name, source in sources:
        for trial in range(args.trials * (1 if group else 2)):
            rng = np.random.default_rng([trial, *name.encode()])
            scene = lay(rng, source(rng))
            snapshot = observe(rng, scene, args.views, args.any_camera)
            if snapshot.layout.food.sum() > 3:
                rows[name].append(judge(scene, snapshot, completers))
        if group:
            rows[group] = rows.pop(group, []) + rows[name]

    def accuracy(error, chamfer, *_):
        return f"{np.abs(error).mean():.1f} ({error.mean():+.1f}), {np.nanmean(chamfer):.1f}"

    def intervals(_error, _chamfer, covered, width, ms):
        return f"{covered.mean():.0f}, {width.mean():.0f}, {np.median(ms):.0f}"

    print_table("Volume error % (bias), Chamfer mm", METHODS, rows, accuracy)
    print_table("Covered %, interval's width %, CPU ms", METHODS[2:], rows, intervals)


if __name__ == "__main__":
    main()
