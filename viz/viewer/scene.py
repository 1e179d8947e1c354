"""The table in the viewer: the camera's path, and each dish's map and shapes."""

from dataclasses import dataclass

import numpy as np
import rerun as rr

from ...completion.mesh import VISIBLE_M, closed_mesh
from ...intake.ledger import Ledger
from ...intake.update import DishState, Update
from ...scene.grid.surface import CELL_M
from ...slam.fix import Fix
from ...stream.frame import Frame, Pinhole, Pose, transform
from ..geometry import completed_points, seen_points, shown_shape, vertex_normals
from ..palette import food_colour
from .picture import Outlines, draw_outlines, draw_picture, frame_to_show, trace_outlines

MAP_PERIOD_S = 1.0  # a dish's map is some 200 kB, so it is drawn again no sooner than this
POINT_M = CELL_M * 0.75  # just closes the gaps between cells
LIFT_M = 0.10
CLOUD_WIDTH_PX = 120  # a keyframe's points are only a backdrop
PATH_PIECE = 50  # the path is drawn in pieces, so that a step costs the same after an hour
COMPLETED, CAMERA, KEYFRAME, LOOP = (70, 160, 255), (255, 190, 70), (120, 125, 135), (90, 220, 140)


@dataclass
class _DrawnDish:
    state: DishState
    time_s: float
    outlines_m: Outlines

    def is_outdated(self, dish: DishState, now_s: float) -> bool:
        if dish.shapes.keys() != self.state.shapes.keys():
            return True
        return dish.snapshot is not self.state.snapshot and now_s >= self.time_s + MAP_PERIOD_S


class Scene:
    def __init__(self, stream: rr.RecordingStream, ledger: Ledger, full_colour: bool) -> None:
        self._stream, self._ledger, self._full_colour = stream, ledger, full_colour
        self._dishes: dict[int, _DrawnDish] = {}
        self._poses: dict[str, Pose] = {}
        self._keyframes: dict[int, Pose] = {}
        self._loops: list[tuple[int, int]] = []
        self._clouds: set[int] = set()  # the keyframes that have their points
        self._path: list[tuple[int, np.ndarray]] = []  # a keyframe, and a point in its frame
        self._anchor = ""
        stream.log("/", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)

    def draw(
        self, update: Update, keyframes: dict[int, Pose], loops: list[tuple[int, int]]
    ) -> None:
        self._set_stage(update)
        self._draw_dishes(update)
        frame = frame_to_show(update, self._full_colour)
        draw_picture(self._stream, frame)
        outlines_m = {key: drawn.outlines_m for key, drawn in self._dishes.items()}
        draw_outlines(self._stream, update, outlines_m, self._ledger)
        moved = self._draw_graph(update.frame.pinhole, keyframes, loops)
        if update.fix and update.fix.keyframe_id in keyframes:
            self._draw_camera(frame, update.fix, moved)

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
            del self._dishes[gone]
            for entity in (f"scene/dishes/{gone}", f"scene/lifted/{gone}"):
                self._stream.log(entity, rr.Clear(recursive=True))
                del self._poses[entity]
        for dish in update.dishes:
            entity, drawn = f"scene/dishes/{dish.dish_id}", self._dishes.get(dish.dish_id)
            self._place(entity, dish.world_from_dish)
            self._place(f"scene/lifted/{dish.dish_id}", dish.world_from_dish)
            if drawn and not drawn.is_outdated(dish, update.frame.time_s):
                continue
            self._dishes[dish.dish_id] = _DrawnDish(dish, update.frame.time_s, trace_outlines(dish))
            points_m, colours = seen_points(dish.snapshot)
            seen = rr.Points3D(points_m, colors=colours, radii=POINT_M)
            self._stream.log(f"{entity}/seen", seen)
            before = drawn.state.shapes if drawn else {}
            for food_id in before.keys() | dish.shapes.keys():
                if dish.shapes.get(food_id) is not before.get(food_id):
                    self._draw_food(dish, food_id)

    def _draw_food(self, dish: DishState, food_id: int) -> None:
        """The completed points where they are, and the whole shape lifted clear of the dish."""
        points, lifted = (f"scene/{each}/{dish.dish_id}/{food_id}" for each in ("dishes", "lifted"))
        shape = shown_shape(dish, food_id) if food_id in dish.shapes else None
        if shape is None or not (shape.thickness_m > VISIBLE_M).any():
            for entity in (points, lifted):
                self._stream.log(entity, rr.Clear(recursive=False))
            return
        unseen_m = completed_points(shape, dish.snapshot)
        self._stream.log(points, rr.Points3D(unseen_m, colors=COMPLETED, radii=POINT_M))
        vertices_m, faces = closed_mesh(shape)
        mesh = rr.Mesh3D(
            vertex_positions=vertices_m + np.array([0, 0, LIFT_M]),
            triangle_indices=faces,
            vertex_normals=vertex_normals(vertices_m, faces),
            albedo_factor=food_colour(food_id),
        )
        self._stream.log(lifted, mesh)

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

    def _draw_camera(self, frame: Frame, fix: Fix, redraw: bool) -> None:
        key = fix.keyframe_id
        keyframe_from_camera = np.linalg.inv(self._keyframes[key]) @ fix.world_from_camera
        if key not in self._clouds and frame.colour.any():
            self._clouds.add(key)
            step = max(frame.pinhole.width // CLOUD_WIDTH_PX, 1)
            points_m = frame.pinhole.unproject(frame.depth_m)[::step, ::step]
            colours = frame.colour[::step, ::step]
            kept = (points_m[..., 2] > 0) & colours.any(axis=2)
            points_m = transform(keyframe_from_camera, points_m[kept])
            cloud = rr.Points3D(points_m, colors=colours[kept], radii=rr.Radius.ui_points(1))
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


def _frustum(pinhole: Pinhole, depth_m: float, colour: tuple[int, int, int]) -> rr.LineStrips3D:
    x, y = pinhole.width / 2 / pinhole.fx, pinhole.height / 2 / pinhole.fy
    corners = np.array([(-x, -y, 1), (x, -y, 1), (x, y, 1), (-x, y, 1), (-x, -y, 1)]) * depth_m
    edges = [np.array([(0, 0, 0), corner]) for corner in corners[:4]]
    return rr.LineStrips3D([corners, *edges], colors=colour, radii=rr.Radius.ui_points(0.7))
