"""A hospital tray on its way out and on its way back: eaten from, rearranged and littered."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ..stream.frame import Frame, Pose, transform
from . import menu, props
from .materials import STEEL, Material
from .portions import X_M, Y_M, Piece, Pile, mesh_of
from .render import Body, Picture, cast_shadows, lens, render
from .room import table
from .sensor import Sensor
from .shapes import BOWL, PLATE, SIDE_PLATE, Dish, box, ellipsoid, look_at, place

STARCHES = (menu.RICE, menu.MASH, menu.POTATO)
MAINS = (menu.SAUSAGE, menu.DRUMSTICK, menu.BEANS)
GREENS = (menu.PEAS, menu.BROCCOLI, menu.TOMATO)
PIECES = {"potato": (3, 28), "broccoli": (3, 18), "tomato": (3, 14)}  # how many, and the mL of each
CHINA, TRAY = Material((238, 236, 230), gloss=0.5), Material((120, 134, 146), gloss=0.2)
LID = ellipsoid((0.035, 0.035, 0.004), 4)
MOUTHFUL_ML = 12.0


@dataclass(frozen=True)
class Helping:
    food: menu.Food
    parts: tuple[tuple[Pile | Piece, Pose], ...]  # in the dish's frame

    @property
    def ml(self) -> float:
        return sum(shape.volume_ml for shape, _ in self.parts)


@dataclass(frozen=True)
class TrayPair:
    before: Frame
    after: Frame
    pictures: tuple[Picture, Picture]  # a food's pixels are labelled with its name
    served_ml: dict[str, float]
    left_ml: dict[str, float]


Cover = tuple[Dish, list[Helping]]


def tray_pair(seed: int, touched: bool = True, size: tuple[int, int] = (640, 480)) -> TrayPair:
    """A plate of three foods, and soup or bread. Even an untouched tray is moved and turned."""
    rng = np.random.default_rng([seed, 16])
    served = [_main_course(rng), _side(rng)]
    left = [
        (dish, [_eaten_from(each, dish, rng) if touched else each for each in helpings])
        for dish, helpings in served
    ]
    pictures = _shoot(served, False, size, rng), _shoot(left, touched, size, rng)
    gains = [tuple(rng.uniform(0.85, 1.05) * rng.uniform(0.96, 1.04, 3)) for _ in pictures]
    before, after = (
        Sensor(seed).capture(picture, 60.0 * index, (red, green, blue))
        for index, (picture, (red, green, blue)) in enumerate(zip(pictures, gains, strict=True))
    )
    served_ml, left_ml = (
        {each.food.name: each.ml for _, helpings in covers for each in helpings}
        for covers in (served, left)
    )
    return TrayPair(before, after, pictures, served_ml, left_ml)


def _main_course(rng: Generator) -> Cover:
    foods = [group[rng.integers(len(group))] for group in (STARCHES, MAINS, GREENS)]
    spots = 0.052 * np.exp(2j * np.pi * np.arange(3) / 3)
    return PLATE, [_serve(food, PLATE, spot, rng) for food, spot in zip(foods, spots, strict=True)]


def _side(rng: Generator) -> Cover:
    if rng.random() < 0.5:
        return SIDE_PLATE, [_serve(menu.BREAD, SIDE_PLATE, 0j, rng)]
    return BOWL, [Helping(menu.SOUP, ((Pile.liquid(BOWL, rng.uniform(200, 300)), place()),))]


def _serve(food: menu.Food, dish: Dish, spot: complex, rng: Generator) -> Helping:
    if isinstance(food, menu.Heaped):
        pile = Pile.mound(dish, rng.uniform(55, 95), (spot.real, spot.imag), food.lump_m, rng)
        return Helping(food, ((pile, place()),))
    assert isinstance(food, menu.Solid)
    count, ml = PIECES.get(food.name, (1, 80))
    spots = spot + 0.023 * (count > 1) * np.exp(2j * np.pi * np.arange(count) / count)
    across = float(np.angle(spot)) + np.pi / 2
    pieces = [food.piece(ml * rng.uniform(0.8, 1.2), rng) for _ in spots]
    seats = [_seat(piece, dish, at, across) for piece, at in zip(pieces, spots, strict=True)]
    return Helping(food, tuple(zip(pieces, seats, strict=True)))


def _seat(piece: Piece, dish: Dish, at: complex, yaw: float) -> Pose:
    x, y, z = transform(place(at.real, at.imag, yaw=yaw), mesh_of(piece).vertices_m).T
    return place(at.real, at.imag, float((dish.floor_m(x, y) - z).max()), yaw)


def _eaten_from(helping: Helping, dish: Dish, rng: Generator) -> Helping:
    """Some foods are finished and some are not tasted. What is left is pushed about."""
    share = rng.choice([0.0, 1.0, rng.uniform(0.15, 0.85)], p=(0.15, 0.2, 0.65))
    due_ml, parts = share * helping.ml, []
    for shape, pose in helping.parts if share < 1 else ():
        taken_ml = min(due_ml, shape.volume_ml)
        due_ml -= taken_ml
        if isinstance(helping.food, menu.Liquid):
            parts.append((Pile.liquid(dish, shape.volume_ml - taken_ml), pose))
        elif isinstance(shape, Pile):
            scoops = int(np.ceil(taken_ml / MOUTHFUL_ML))
            for _ in range(scoops):
                shape = shape.scooped(shape.spot(rng), taken_ml / scoops)
            parts.append((shape.stirred(shape.spot(rng), rng), place(yaw=rng.normal(0, 0.1))))
        elif taken_ml < 0.85 * shape.volume_ml:
            rest = shape.cut(taken_ml)[0] if taken_ml > 0.15 * shape.volume_ml else shape
            at = complex(*(pose[:2, 3] + rng.normal(0, 0.004, 2)))
            yaw = np.arctan2(pose[1, 0], pose[0, 0]) + rng.normal(0, 0.3)
            parts.append((rest, _seat(rest, dish, at, yaw)))
    return replace(helping, parts=tuple(parts))


def _shoot(covers: list[Cover], littered: bool, size: tuple[int, int], rng: Generator) -> Picture:
    """From a stand over the trolley, on which no tray is put down the same way twice."""
    x_m, y_m = rng.normal(0, 0.008, 2)
    tray = place(x_m, y_m, 0.003, np.pi * rng.integers(2) + rng.normal(0, 0.08))
    bodies = [Body(box((0.5, 0.34, 0.006)), TRAY, tray, "tray")]
    for (dish, helpings), x_m in zip(covers, (-0.095, 0.14), strict=True):
        pose = tray @ place(x_m, rng.uniform(-0.025, 0.025), 0.003, rng.uniform(0, 7))
        own = [Body(dish.mesh, CHINA, label="dish")]
        own += [
            Body(mesh_of(shape), each.food.material, where, each.food.name)
            for each in helpings
            for shape, where in each.parts
        ]
        own += _litter(dish, own, rng) if littered and dish is PLATE else []
        bodies += [replace(body, world_from_body=pose @ body.world_from_body) for body in own]
    desk = replace(table(), world_from_body=place(0, -0.2))
    eye_m = np.array([0.0, -0.14, 0.56]) + rng.normal(0, 0.004, 3)
    picture = render([*bodies, desk], look_at(eye_m, (0, 0, 0)), lens(*size))
    cast_shadows(picture, bodies)
    return picture


def _litter(dish: Dish, bodies: list[Body], rng: Generator) -> Iterator[Body]:
    """Cutlery, and at times a napkin, a lid or some peel, each resting on whatever is under it."""
    top_m = dish.floor_m(X_M, Y_M)
    for body in bodies[1:]:
        points_m = transform(body.world_from_body, body.mesh.vertices_m)
        np.maximum.at(top_m, _cells(points_m), points_m[:, 2])
    things = [(props.FORK, STEEL), (props.KNIFE, STEEL)][: rng.integers(1, 3)]
    things += [(LID, Material((70, 110, 190), gloss=0.5))] * (rng.random() < 0.2)
    things += [(mesh_of(menu.PEEL.piece(8, rng)), menu.PEEL.material)] * (rng.random() < 0.2)
    for mesh, look in things:
        at = rng.uniform(0.02, 0.08) * np.exp(7j * rng.random())
        yaw = np.angle(-at) + rng.normal(0, 0.6)
        points_m = transform(place(at.real, at.imag, yaw=yaw), mesh.vertices_m)
        z_m = float((top_m[_cells(points_m)] - points_m[:, 2]).max())
        yield Body(mesh, look, place(at.real, at.imag, z_m, yaw), "litter")
    if rng.random() < 0.35:
        at = rng.uniform(0.05, 0.09) * np.exp(7j * rng.random())
        yield Body(props.napkin(top_m, (at.real, at.imag), rng), props.LINEN, label="litter")


def _cells(points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    column, row = np.searchsorted(X_M[0], points_m[:, :2].T).clip(max=len(X_M) - 1)
    return row, column
