"""A lab's own scans of foods, as one more family of shapes."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from ...files.errors import InputError
from ...sim.families import Family, tumble
from ...sim.shapes import Mesh

SUFFIXES = (".obj", ".off", ".ply", ".stl")
SHORTEST_M, LONGEST_M = 0.008, 0.2  # what the cells resolve, and what a training patch holds
MOST_FACES = 4000  # finer detail is lost in cells of 2 mm, and slows every example
LARGEST_FILE_MB = 500


def own_family(folder: Path, unit_m: float) -> Family:
    """Gives one of the folder's meshes, a little stretched and dropped any way up."""
    paths = sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )
    if not paths:
        raise InputError(f"{folder} holds no mesh. Save yours as {', '.join(SUFFIXES)}.")
    meshes = [read_mesh(path, unit_m) for path in paths]

    def own(rng: Generator) -> Mesh:
        return tumble(meshes[rng.integers(len(meshes))].scaled(rng.uniform(0.85, 1.15, 3)), rng)

    return own


def read_mesh(path: Path, unit_m: float) -> Mesh:
    import open3d

    if path.stat().st_size > LARGEST_FILE_MB * 1e6:
        raise InputError(f"{path} is over {LARGEST_FILE_MB} MB. Simplify it in a mesh editor.")
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        scan = open3d.io.read_triangle_mesh(path)
    if not scan.has_triangles() or not np.isfinite(np.asarray(scan.vertices)).all():
        raise InputError(f"{path} holds no triangles that can be read. Export it again as a mesh.")
    scan = scan.remove_duplicated_vertices().remove_degenerate_triangles()

    # In a closed surface whose faces agree, every edge is walked once in each direction.
    starts = np.asarray(scan.triangles, np.int64)
    ends, count = np.roll(starts, 1, axis=1), len(scan.vertices)
    forwards, backwards = (starts * count + ends).ravel(), (ends * count + starts).ravel()
    if not np.array_equal(np.sort(forwards), np.sort(backwards)):
        raise InputError(f"{path} is not closed, so it has no volume. Fill its holes first.")

    if len(scan.triangles) > MOST_FACES:
        scan = scan.simplify_quadric_decimation(MOST_FACES)
    points_m = (np.asarray(scan.vertices) - scan.get_center()) * unit_m
    length_m = np.ptp(points_m, axis=0).max()
    if not SHORTEST_M <= length_m <= LONGEST_M:
        raise InputError(
            f"{path} is {length_m * 1000:.3g} mm long, outside {SHORTEST_M * 1000:.0f} to "
            f"{LONGEST_M * 1000:.0f} mm. Check --mesh-unit."
        )
    mesh = Mesh(points_m, np.array(scan.triangles, np.int64))
    if abs(mesh.volume_ml) < 0.01:
        raise InputError(f"{path} is flat, so it has no volume. Leave it out.")
    return mesh if mesh.volume_ml > 0 else Mesh(points_m, mesh.faces[:, ::-1].copy())
