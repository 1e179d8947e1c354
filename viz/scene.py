"""The table in the viewer: the camera's picture, its path, and each dish's map and shapes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import rerun as rr

from ..completion.mesh import closed_mesh
from ..foods.surface import CELL_M, cell_centres_m
from ..intake.ledger import Ledger
from ..intake.update import DishState, Update
from ..slam.fix import Fix
from ..stream.frame import Frame, Pinhole, Pose, transform
from ..stream.privacy import conceal
from .geometry import seen_points, vertex_normals
from .palette import food_colour
from .words import food_name

PICTURE_WIDTH_PX, JPEG_QUALITY = 640, 70
FARTHEST_M = 2.0  # shown as black in a picture of depth
MAP_PERIOD_S = 1.0  # a dish's map is some 200 kB, so it is drawn again no sooner than this
CLOUD_WIDTH_PX = 80  # a keyframe's points are only a backdrop
PATH_PIECE = 50  # the path is drawn in pieces, so that a step costs the same after an hour
COMPLETED, CAMERA, KEYFRAME, LOOP = (70, 160, 255), (255, 190, 70), (120, 125, 135), (90, 220, 140)


@dataclass
class _DrawnDish:
    state: DishState
    time_s: float
    outlines_m: dict[int, list[np.ndarray]]  # by food id, in the dish's frame


class Scene:
    def __init__(self, stream: rr.RecordingStream, ledger: Ledger, full_colour: bool) -> None:
        self._stream, self._ledger, self._full_colour = stream, ledger, full_colour
        self._dishes: dict[int, _DrawnDish] = {}
        self._poses: dict[str, Pose] = {}
        self._keyframes: dict[int, Pose] = {}
        self._loops: list[tuple[int, int]] = []
        self._clouds: set[int] = set()
        self._path: list[tuple[int, np.ndarray]] = []  # a keyframe, and a point in its frame
        self._anchor = ""
        stream.log("/", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)

    def draw(
        self, update: Update, keyframes: dict[int, Pose], loops: list[tuple[int, int]]
    ) -> None:
        self._set_stage(update)
        self._draw_dishes(update)
        colour = self.draw_picture(update)
        moved = self._draw_graph(update.frame.pinhole, keyframes, loops)
        if update.fix and update.fix.keyframe_id in keyframes:
            self._draw_camera(update.frame, colour, update.fix, moved)

    def draw_picture(self, update: Update) -> np.ndarray:
        """The camera's picture, with each food outlined. Returns the colour that may be kept."""
        frame, fix = update.frame, update.fix
        if self._full_colour:
            colour = frame.colour
        elif fix and update.world_from_table is not None:
            colour = conceal(frame, np.linalg.inv(update.world_from_table) @ fix.world_from_camera)
        else:  # no colour may be kept, but the camera can still be aimed by its depth
            colour = _depth_as_grey(frame.depth_m)
        scale = min(PICTURE_WIDTH_PX / frame.pinhole.width, 1.0)
        small = cv2.resize(colour, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), quality)[1].tobytes()
        self._stream.log("picture", rr.EncodedImage(contents=jpeg, media_type="image/jpeg"))

        strips, colours, label_at, labels = [], [], [], []
        for dish in update.dishes if fix else ():
            camera_from_dish = np.linalg.inv(fix.world_from_camera) @ dish.world_from_dish
            for food_id, outlines_m in self._dishes[dish.dish_id].outlines_m.items():
                seen = _in_picture(outlines_m, camera_from_dish, frame.pinhole)
                strips += [(each + 0.5) * scale for each in seen]
                colours += [food_colour(food_id)] * len(seen)
                if seen:
                    widest = max(seen, key=len)
                    label_at.append(widest[widest[:, 1].argmax()] * scale)
                    labels.append(food_id)
        outlines = rr.LineStrips2D(strips, colors=colours, radii=rr.Radius.ui_points(1.0))
        self._stream.log("picture/outlines", outlines)
        names = rr.Points2D(
            label_at,
            labels=[food_name(self._ledger, each) for each in labels],
            colors=[food_colour(each) for each in labels],
            radii=0,
            show_labels=True,
        )
        self._stream.log("picture/names", names)
        return colour

    def _set_stage(self, update: Update) -> None:
        """Turn the world upright, round the first dishes, so that one viewpoint suits any meal."""
        table, fix = update.world_from_table, update.fix
        anchor = "dishes" if update.dishes else "camera" if table is None else "table"
        if fix is None or self._anchor in (anchor, "dishes"):
            return
        self._anchor = anchor
        right, down, forward, eye = fix.world_from_camera[:3].T
        up, centre = (-down, eye + forward) if table is None else (table[:3, 2], table[:3, 3])
        if update.dishes:
            centre = np.mean([dish.world_from_dish[:3, 3] for dish in update.dishes], axis=0)
        away = np.cross(up, right)
        away /= np.linalg.norm(away)
        rotation = np.array([np.cross(away, up), away, up])
        stage = rr.Transform3D(mat3x3=rotation, translation=-rotation @ centre)
        self._stream.log("scene", stage, static=True)

    def _draw_dishes(self, update: Update) -> None:
        for gone in self._dishes.keys() - {dish.dish_id for dish in update.dishes}:
            self._stream.log(f"scene/dishes/{gone}", rr.Clear(recursive=True))
            del self._dishes[gone], self._poses[f"scene/dishes/{gone}"]
        for dish in update.dishes:
            entity, drawn = f"scene/dishes/{dish.dish_id}", self._dishes.get(dish.dish_id)
            self._place(entity, dish.world_from_dish)
            age_s = update.frame.time_s - drawn.time_s if drawn else math.inf
            if drawn and (drawn.state.snapshot is dish.snapshot or age_s < MAP_PERIOD_S):
                continue
            self._dishes[dish.dish_id] = _DrawnDish(dish, update.frame.time_s, _outlines_m(dish))
            points_m, colours = seen_points(dish.snapshot)
            seen = rr.Points3D(points_m, colors=colours, radii=CELL_M * 0.6)
            self._stream.log(f"{entity}/seen", seen)
            before = drawn.state.shapes if drawn else {}
            for food_id in before.keys() | dish.shapes.keys():
                if (shape := dish.shapes.get(food_id)) is before.get(food_id):
                    continue
                mesh = rr.Clear(recursive=False)
                if shape and len((surface := closed_mesh(shape))[1]):
                    mesh = rr.Mesh3D(
                        vertex_positions=surface[0],
                        triangle_indices=surface[1],
                        vertex_normals=vertex_normals(*surface),
                        albedo_factor=COMPLETED,
                    )
                self._stream.log(f"{entity}/completed/{food_id}", mesh)

    def _draw_graph(
        self, pinhole: Pinhole, keyframes: dict[int, Pose], loops: list[tuple[int, int]]
    ) -> bool:
        """Returns whether the pose graph has moved a keyframe."""
        moved = False
        for key, pose in keyframes.items():
            if key not in self._keyframes:
                frustum = _frustum(pinhole, 0.025, KEYFRAME)
                self._stream.log(f"scene/keyframes/{key}/frustum", frustum)
            moved |= self._place(f"scene/keyframes/{key}", pose) and key in self._keyframes
        self._keyframes |= keyframes
        if moved or loops != self._loops:
            self._loops = loops
            links = [[self._keyframes[key][:3, 3] for key in loop] for loop in loops]
            self._stream.log("scene/loops", rr.LineStrips3D(links, colors=LOOP))
        return moved

    def _draw_camera(self, frame: Frame, colour: np.ndarray, fix: Fix, redraw: bool) -> None:
        key = fix.keyframe_id
        keyframe_from_camera = np.linalg.inv(self._keyframes[key]) @ fix.world_from_camera
        if key not in self._clouds:
            self._clouds.add(key)
            step = max(frame.pinhole.width // CLOUD_WIDTH_PX, 1)
            points_m = frame.pinhole.unproject(frame.depth_m)[::step, ::step]
            colours = colour[::step, ::step]
            kept = (points_m[..., 2] > 0) & colours.any(axis=2)
            points_m = transform(keyframe_from_camera, points_m[kept])
            cloud = rr.Points3D(points_m, colors=colours[kept] // 2, radii=rr.Radius.ui_points(1))
            self._stream.log(f"scene/keyframes/{key}/points", cloud)
        if not self._path:
            self._stream.log("scene/camera/frustum", _frustum(frame.pinhole, 0.07, CAMERA))
        if self._place("scene/camera", fix.world_from_camera) or redraw:
            self._path.append((key, keyframe_from_camera[:3, 3]))
            last = (len(self._path) - 1) // PATH_PIECE
            for piece in range(0 if redraw else last, last + 1):
                steps = self._path[max(piece * PATH_PIECE - 1, 0) : (piece + 1) * PATH_PIECE]
                line = [transform(self._keyframes[each], point) for each, point in steps]
                self._stream.log(f"scene/path/{piece}", rr.LineStrips3D([line], colors=CAMERA))

    def _place(self, entity: str, world_from_entity: Pose) -> bool:
        """Returns whether it has moved."""
        if entity in self._poses and np.array_equal(self._poses[entity], world_from_entity):
            return False
        self._poses[entity] = pose = world_from_entity.copy()
        self._stream.log(entity, rr.Transform3D(mat3x3=pose[:3, :3], translation=pose[:3, 3]))
        return True


def _outlines_m(dish: DishState) -> dict[int, list[np.ndarray]]:
    food = dish.snapshot.layout.food
    x, y = cell_centres_m(len(food))
    outlines = {}
    for food_id, shape in dish.shapes.items():
        points_m = np.dstack([x, y, shape.top_m])
        mask = (food == food_id).astype(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        rings = [points_m[each[:, 0, 1], each[:, 0, 0]] for each in contours if len(each) > 8]
        smooth = [sum(np.roll(ring, k, axis=0) for k in range(-2, 3)) / 5 for ring in rings]
        outlines[food_id] = [np.vstack([ring[::2], ring[:1]]) for ring in smooth]
    return outlines


def _in_picture(
    outlines_m: list[np.ndarray], camera_from_dish: Pose, pinhole: Pinhole
) -> list[np.ndarray]:
    """The pixels of those outlines that are wholly in view."""
    in_camera = [transform(camera_from_dish, each) for each in outlines_m]
    pixels = [pinhole.project(each) for each in in_camera if each[:, 2].min() > 0]
    return [
        each for each in pixels if ((each >= 0) & (each < (pinhole.width, pinhole.height))).all()
    ]


def _depth_as_grey(depth_m: np.ndarray) -> np.ndarray:
    nearness = np.where(depth_m > 0, 1 - depth_m / FARTHEST_M, 0).clip(0, 1)
    return cv2.cvtColor((nearness**2 * 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def _frustum(pinhole: Pinhole, depth_m: float, colour: tuple[int, int, int]) -> rr.LineStrips3D:
    x, y = pinhole.width / 2 / pinhole.fx, pinhole.height / 2 / pinhole.fy
    corners = np.array([(-x, -y, 1), (x, -y, 1), (x, y, 1), (-x, y, 1), (-x, -y, 1)]) * depth_m
    edges = [np.array([(0, 0, 0), corner]) for corner in corners[:4]]
    return rr.LineStrips3D([corners, *edges], colors=colour, radii=rr.Radius.ui_points(0.7))
