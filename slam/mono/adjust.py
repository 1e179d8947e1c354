"""Bundle adjustment, by COLMAP's Ceres solver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...stream.frame import Pinhole, Pose

ROUNDS = 20
NOISE_PX = 0.7  # a feature that misses by more counts for less


@dataclass(frozen=True)
class Bundle:
    pinhole: Pinhole
    poses: list[Pose]  # camera_from_map
    points: np.ndarray


def adjust(
    start: Bundle, seen: Sequence[tuple[np.ndarray, np.ndarray]], fixed: Sequence[bool], zoom: bool
) -> Bundle:
    """`seen` has each camera's point indices and their pixels. With `zoom`, the focus is free."""
    import pycolmap

    pycolmap.logging.minloglevel = 3  # a step that fails is only tried again
    lens, scene, config = (
        start.pinhole,
        pycolmap.Reconstruction(),
        pycolmap.BundleAdjustmentConfig(),
    )
    camera = pycolmap.Camera(
        camera_id=1,
        model="SIMPLE_PINHOLE",
        width=lens.width,
        height=lens.height,
        params=[lens.fx, lens.cx, lens.cy],
    )
    scene.add_camera_with_trivial_rig(camera)
    tracks = [pycolmap.Track() for _ in start.points]
    for number, (pose, (ids, pixels)) in enumerate(zip(start.poses, seen, strict=True), 1):
        image = pycolmap.Image(keypoints=pixels, camera_id=1, image_id=number)
        scene.add_image_with_trivial_frame(image, pycolmap.Rigid3d(pose[:3]))
        config.add_image(number)
        if fixed[number - 1]:
            config.set_constant_rig_from_world_pose(number)
        for index, point in enumerate(ids.tolist()):
            tracks[point].add_element(number, index)
    names = [scene.add_point3D(*each) for each in zip(start.points, tracks, strict=True)]

    options = pycolmap.BundleAdjustmentOptions(refine_focal_length=zoom, print_summary=False)
    options.ceres.loss_function_type = pycolmap.LossFunctionType.SOFT_L1
    options.ceres.loss_function_scale = NOISE_PX
    solver = options.ceres.solver_options
    solver.max_num_iterations, solver.function_tolerance = ROUNDS, 1e-4
    solver.num_threads = 1  # or the sums' order, and so the result, would vary
    pycolmap.create_default_bundle_adjuster(options, config, scene).solve()

    poses = [scene.image(n + 1).cam_from_world().matrix() for n in range(len(seen))]
    return Bundle(
        Pinhole.centred(lens.width, lens.height, float(scene.camera(1).params[0])),
        [np.vstack([pose, (0, 0, 0, 1)]) for pose in poses],
        np.array([scene.point3D(name).xyz for name in names]),
    )
