"""The camera's picture in the viewer, with each food outlined and named."""

import cv2
import numpy as np
import rerun as rr

from ...intake.album import people_cells
from ...intake.ledger import Ledger
from ...intake.update import DishState, Update
from ...scene.grid.surface import cell_centres_m
from ...stream.frame import Frame, Pinhole, transform
from ...stream.privacy.rule import conceal
from ..palette import food_colour
from ..words import food_name

WIDTH_PX, JPEG_QUALITY = 512, 70  # about 18 kB
FARTHEST_M = 4.0  # shown as black in a picture of depth
SPECK_CELLS = 8  # a shorter outline is not drawn
NAME_AWAY_M = 0.025  # from its food, towards the rim
NAME_RISE_PX = 13  # Rerun hangs a label below its point

Outlines = dict[int, list[np.ndarray]]  # by food id: closed lines in the dish's frame


def frame_to_show(update: Update, full_colour: bool) -> Frame:
    if full_colour:
        return update.frame
    if update.fix is None or update.world_from_table is None:
        return conceal(update.frame, None)
    table_from_camera = np.linalg.inv(update.world_from_table) @ update.fix.world_from_camera
    return conceal(update.frame, table_from_camera)


def draw_picture(stream: rr.RecordingStream, frame: Frame) -> None:
    colour = frame.colour
    if not colour.any():  # the camera can still be aimed by what depth is left
        nearness = np.where(frame.depth_m > 0, 1 - frame.depth_m / FARTHEST_M, 0).clip(0, 1)
        colour = cv2.cvtColor((nearness**2 * 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    scale = _scale(frame.pinhole)
    small = cv2.resize(colour, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), quality)[1].tobytes()
    stream.log("picture", rr.EncodedImage(contents=jpeg, media_type="image/jpeg"))


def trace_outlines(dish: DishState) -> Outlines:
    food = dish.snapshot.layout.food * ~people_cells(dish.snapshot)
    x, y = cell_centres_m(len(food))
    outlines = {}
    for food_id, shape in dish.shapes.items():
        points_m = np.dstack([x, y, shape.top_m])
        mask = (food == food_id).astype(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        rings = [points_m[c[:, 0, 1], c[:, 0, 0]] for c in contours if len(c) > SPECK_CELLS]
        rings = [
            np.mean([np.roll(ring, k, axis=0) for k in range(-2, 3)], axis=0) for ring in rings
        ]
        outlines[food_id] = [np.vstack([ring[::2], ring[:1]]) for ring in rings]
    return outlines


def draw_outlines(
    stream: rr.RecordingStream, update: Update, by_dish: dict[int, Outlines], ledger: Ledger
) -> None:
    pinhole, scale = update.frame.pinhole, _scale(update.frame.pinhole)
    strips, colours, names = [], [], {}
    for dish in update.dishes:
        if update.fix is None:
            break
        camera_from_dish = np.linalg.inv(update.fix.world_from_camera) @ dish.world_from_dish
        for food_id, rings_m in by_dish[dish.dish_id].items():
            for ring_m in sorted(rings_m, key=len):  # so the name goes to the longest
                reach_m = np.hypot(ring_m[:, 0], ring_m[:, 1])
                outward = 1 + NAME_AWAY_M / reach_m.max()
                name_m = ring_m[reach_m.argmax()] * (outward, outward, 1)
                points_m = transform(camera_from_dish, np.vstack([ring_m, name_m]))
                if points_m[:, 2].min() <= 0:
                    continue
                pixels = pinhole.project(points_m) + 0.5
                if ((pixels[:-1] >= 0) & (pixels[:-1] <= (pinhole.width, pinhole.height))).all():
                    strips.append(pixels[:-1] * scale)
                    colours.append(food_colour(food_id))
                    names[food_id] = pixels[-1] * scale - (0, NAME_RISE_PX)
    width = rr.Radius.ui_points(1.0)
    stream.log("picture/outlines", rr.LineStrips2D(strips, colors=colours, radii=width))
    labels = [food_name(ledger, food_id) for food_id in names]
    points = rr.Points2D(
        list(names.values()), labels=labels, colors=(255, 255, 255), radii=0, show_labels=True
    )
    stream.log("picture/names", points)


def _scale(pinhole: Pinhole) -> float:
    return min(WIDTH_PX / pinhole.width, 1.0)
