"""From a picture and the map to metres: the table, each dish on it, and the scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import least_squares

from ...slam import lie
from ...slam.mono.bearings import Bearings
from ...stream.frame import Pose, transform
from ..dishes.rims import LARGEST_M
from ..dishes.table_plane import level, table_among
from ..photos.edges import colours_of, nearest_edges, pixels_at, steps_across
from ..photos.marks import Disc
from ..photos.scale import Scale
from ..photos.shot import BELOW_RIM_M, FLOOR_M, Shot, locate
from ..photos.viewpoint import USUAL_FOCAL_SD, Optics, Viewpoint
from ..segment.photo import Outlines
from .anchors import Anchor, OnPicture, OnPoints
from .relief import Site
from .sights import Camera, arc_rad

# With no scale, a meal is taken to be as usual, so that its bites can be found. No size is given.
USUAL_PLATE, USUAL_RANGE_M = Scale("plate", 260), 0.45
USUAL_UP = np.array([0, -0.6, -0.8])
RIM_M = FLOOR_M[0] + BELOW_RIM_M[0]
ASKEW = np.cos(np.radians(15))  # a plane that leans more against a rim is not its table
PARALLAX_RAD = np.radians(30)  # of views round a rim, for them to tell its height
TRACED_IN, RIM_POINTS, REACH_PX = 8, 72, 3.0
APRON_M = 0.02  # round food that lies on no round dish

NO_SCALE = (
    "a video has no scale, so there are no volumes: give --plate-mm, --coin-mm or --card, "
    "or the weights before and after"
)

Posed = tuple[np.ndarray, Bearings]
"""A picture, and where it was taken from."""


@dataclass(frozen=True, eq=False)
class Survey:
    """What the model made of one whole picture."""

    time_s: float
    shot: Shot
    bearings: Bearings
    scale: Scale | None
    mapped: bool  # the map had points by then
    lent: bool = False  # its scale is that of an earlier survey

    @classmethod
    def of(
        cls,
        time_s: float,
        rgb: np.ndarray,
        bearings: Bearings,
        outlines: Outlines,
        scale: Scale | None,
    ) -> "Survey":
        shot = locate(
            rgb, outlines, Optics(bearings.map.pinhole, USUAL_FOCAL_SD), scale or USUAL_PLATE
        )
        return cls(time_s, shot, bearings, scale, bool(bearings.map.keyframes))

    def scaled_like(self, earlier: "Survey") -> "Survey":
        """The plate or coin may be gone or hidden by now. With no map, the camera has stayed."""
        view = self.shot.view if self.mapped else earlier.shot.view
        return replace(self, shot=replace(self.shot, view=view), lent=True)

    def holds(self, bearings: Bearings) -> bool:
        """A new map, or a map's first points, leave a survey behind."""
        return self.bearings.map is bearings.map and self.mapped == bool(bearings.map.keyframes)

    @property
    def why_no_scale(self) -> str:
        return NO_SCALE if not self.scale else "" if self.lent else self.shot.reason

    @property
    def is_from_above(self) -> bool:
        return self.lent or self.shot.is_from_above


@dataclass(frozen=True, eq=False)
class Stand:
    """A site, and where it is."""

    site: Site
    anchor: Anchor
    pixels: np.ndarray  # bool: those of the survey that are its own
    appearances: dict[int, np.ndarray]  # of the survey's foods that lie mostly on it
    covered: float  # the share of it that something lies over
    sets_scale: bool  # the scale was measured along with it


def find_stands(
    survey: Survey, others: Sequence[Posed] = (), unit_m: float | None = None
) -> list[Stand]:
    """Each round dish, and then whatever else holds food. `others` pin down the heights of rims.

    With a `unit_m`, the map's scale is known already.
    """
    shot, bearings = survey.shot, survey.bearings
    mapped, metres = survey.mapped, unit_m or 1.0
    if mapped:
        camera, metres, sure = _table_by_points(survey, unit_m)
    else:
        camera, sure = _table_by_view(survey), True
    views = [(rgb, _beside(camera, bearings, each, metres)) for rgb, each in others if mapped]
    views = views[:: len(views) // TRACED_IN + 1]
    circles = [_circle(rim, camera, views, sure) for rim in shot.rims]

    gain, mark = 1.0, shot.yardstick
    if mapped and mark and not unit_m:
        pixel_from_plane = camera.pinhole.matrix @ camera.dish_from_camera[:3, :3].T * (1, -1, -1)
        size_m = float(mark.laid(pixel_from_plane[None]).size[0] * camera.eye_m[2])
        size_m = 2 * circles[shot.rims.index(mark)][1] if mark in shot.rims else size_m
        gain = (survey.scale or USUAL_PLATE).mm / 1000 / size_m

    def stand(table_from_dish: Pose, site: Site, pixels: np.ndarray, rim: Disc | None) -> Stand:
        pose = np.linalg.inv(table_from_dish) @ camera.dish_from_camera
        pose[:3, 3] *= gain
        seen_by = replace(camera, dish_from_camera=pose)
        anchor = (
            OnPoints(bearings, pose, metres * gain) if mapped else OnPicture(seen_by, bearings.warp)
        )
        around = _filled(
            rim.outline_px
            if rim
            else cv2.convexHull(np.argwhere(pixels)[:, ::-1].astype(np.int32)),
            pixels.shape,
        )
        covered = float((~shot.outlines.tableware)[around].mean())
        labels = shot.outlines.labels
        own = {
            n: a for n, a in shot.outlines.appearances.items() if pixels[labels == n].mean() > 0.5
        }
        return Stand(
            site,
            anchor,
            pixels,
            own,
            covered,
            not unit_m and (mark is rim or mark not in shot.rims),
        )

    free, stands = shot.outlines.tableware.copy(), []
    for rim, (pose, radius_m, rim_m) in reversed([*zip(shot.rims, circles, strict=True)]):
        floor_m = FLOOR_M if sure else (gain * rim_m - BELOW_RIM_M[0], BELOW_RIM_M[1])
        within = _filled(rim.outline_px, free.shape)
        stands.insert(
            0, stand(pose, Site(gain * radius_m, gain * rim_m, floor_m), within & free, rim)
        )
        free &= ~within
    for island in shot.outlines.islands():
        whole = _filled(island, free.shape)
        food = whole & (shot.outlines.labels > 0)
        if 2 * (food & free).sum() > food.sum():
            level_m = _height_of(food, camera, bearings, metres) if mapped else FLOOR_M[0]
            around_m = camera.on_level(np.argwhere(food)[::7, ::-1], level_m)[:, :2]
            centre_m, radius_m = cv2.minEnclosingCircle(around_m.astype(np.float32))
            floor_m = (
                FLOOR_M[0] * bool(whole.sum() > 1.5 * food.sum()),
                FLOOR_M[1] * (1 if sure else 3),
            )
            site = Site(min(gain * radius_m + APRON_M, LARGEST_M), None, floor_m)
            stands.append(
                stand(lie.exp(np.array([*centre_m, 0, 0, 0, 0])), site, whole & free, None)
            )
    return stands


def shot_from(shot: Shot, camera: Camera) -> Shot:
    """The same picture, with this camera for its viewpoint."""
    middle = np.array([camera.pinhole.cx, camera.pinhole.cy])
    size_sd = shot.view.distance_m(middle, 0)[1] if shot.view else 0.0
    camera_from_plane, one = camera.dish_from_camera[:3, :3].T * (1, -1, -1), np.ones(1)
    height_m = one * (camera.eye_m[2] - FLOOR_M[0])
    return replace(
        shot,
        view=Viewpoint(camera.pinhole, camera_from_plane[None], one, one, height_m, 0.0, size_sd),
    )


def _table_by_view(survey: Survey) -> Camera:
    pinhole, view = survey.bearings.map.pinhole, survey.shot.view
    up = view.up if view else USUAL_UP
    height_m = -up[2] * USUAL_RANGE_M
    if view and (survey.shot.yardstick or survey.lent):
        height_m = view.weights @ view.height_m + FLOOR_M[0]
    if view:
        focal_px = pinhole.fx * float(view.weights @ view.zoom)
        pinhole = pinhole.centred(pinhole.width, pinhole.height, focal_px)
    return Camera(pinhole, level(up, float(height_m), np.array([0, 0, USUAL_RANGE_M])))


def _table_by_points(survey: Survey, unit_m: float | None) -> tuple[Camera, float, bool]:
    """The camera over it, the map's unit, and whether it was seen: a plain one has no points."""
    shot, atlas = survey.shot, survey.bearings.map
    points = transform(survey.bearings.camera_from_map, atlas.points[atlas.sightings > 1])
    points = points[points[:, 2] > 0]
    served = pixels_at(shot.outlines.tableware, atlas.pinhole.project(points))
    middle = np.median(points[served] if served.any() else points, axis=0)
    metres = unit_m or USUAL_RANGE_M / float(middle[2])
    around = ~served & (np.linalg.norm(points - middle, axis=1) < middle[2])
    table, up = table_among(points[around] * metres), shot.view.up if shot.view else None
    if table is not None and (up is None or table[2, :3] @ up > ASKEW):
        return Camera(atlas.pinhole, table), metres, True
    up = USUAL_UP if up is None else up
    height_m = (
        np.quantile(-(points[served] if served.any() else points) @ up, 0.9) * metres + FLOOR_M[0]
    )
    return Camera(atlas.pinhole, level(up, float(height_m), middle * metres)), metres, False


def _height_of(pixels: np.ndarray, camera: Camera, bearings: Bearings, unit_m: float) -> float:
    """Of the points that some pixels show."""
    ids, at = bearings.keyframe.seen
    points = bearings.map.points[ids[pixels_at(pixels, at)]]
    heights_m = transform(
        camera.dish_from_camera, transform(bearings.camera_from_map, points) * unit_m
    )[:, 2]
    return float(np.median(heights_m)) if len(heights_m) else FLOOR_M[0]


def _beside(camera: Camera, own: Bearings, other: Bearings, unit_m: float) -> Camera:
    step = own.camera_from_map @ np.linalg.inv(other.camera_from_map)
    step[:3, 3] *= unit_m
    return Camera(camera.pinhole, camera.dish_from_camera @ step)


def _circle(
    rim: Disc, camera: Camera, views: Sequence[tuple[np.ndarray, Camera]], level_table: bool
) -> tuple[Pose, float, float]:
    """`table_from_dish`, and the rim's radius and height. One view can only assume the height."""
    turns = np.linspace(0, 2 * np.pi, RIM_POINTS, endpoint=False)
    ring = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])

    def at(height_m: float) -> np.ndarray:
        """x, y, radius, height, roll and pitch."""
        around_m = camera.on_level(rim.outline_px, height_m)[:, :2]
        design = np.column_stack([2 * around_m, np.ones(len(around_m))])
        x, y, rest = np.linalg.lstsq(design, (around_m**2).sum(axis=1))[0]
        return np.array([x, y, np.sqrt(rest + x * x + y * y), height_m, 0, 0])

    def pose_of(circle: np.ndarray) -> Pose:
        pose = lie.exp(np.array([0, 0, 0, *circle[4:], 0]))
        pose[:3, 3] = (*circle[:2], circle[3]) - circle[3] * pose[:3, 2]
        return pose

    def outline(circle: np.ndarray, view: Camera) -> tuple[np.ndarray, np.ndarray]:
        pixels = view.project(transform(pose_of(circle), ring * circle[2] + (0, 0, circle[3])))
        across = (np.roll(pixels, -1, axis=0) - np.roll(pixels, 1, axis=0))[:, ::-1] * (1, -1)
        return pixels, across / np.linalg.norm(across, axis=1, keepdims=True)

    best = at(RIM_M)
    centre_m = np.array([*best[:2], 0])
    about = [
        Camera(each.pinhole, lie.exp(np.r_[-centre_m, 0, 0, 0]) @ each.dish_from_camera)
        for _, each in views
    ]
    if arc_rad(about) > PARALLAX_RAD:
        seen = [(colours_of(rgb), view) for rgb, view in views]

        def sharpness(circle: np.ndarray) -> float:
            steps = (
                steps_across(colours, *outline(circle, view), np.zeros(1)) for colours, view in seen
            )
            return sum(float(np.sqrt(each).sum()) for each in steps)

        best = max(
            map(at, np.arange(-RIM_M * (not level_table), 0.8 * best[2], 0.001)), key=sharpness
        )
        for reach_px in (2 * REACH_PX, REACH_PX):
            edges = [
                (nearest_edges(colours, *outline(best, view), reach_px), view)
                for colours, view in seen
            ]

            def misses_px(circle: np.ndarray, edges: list = edges) -> np.ndarray:
                misses = []
                for edge, view in edges:
                    pixels, across = outline(circle, view)
                    misses.append(((edge - pixels) * across).sum(axis=1) * view.in_picture(edge))
                return np.concatenate(misses)

            best = least_squares(misses_px, best, loss="cauchy", x_scale="jac", max_nfev=15).x
    return pose_of(best), float(best[2]), float(best[3])


def _filled(outline_px: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.fillPoly(np.zeros(shape, np.uint8), [outline_px.round().astype(np.int32)], (1,)) > 0
