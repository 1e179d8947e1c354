"""Laid tables drawn at random, in any colours, for a model to learn what is food."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ..stream.frame import Pose
from . import props
from .families import HELD_OUT, TRAINED, log_uniform, mound, ripples, settle, spoon_out
from .materials import SKIN, STEEL, Colour, Material, Pattern
from .portions import X_M, Y_M, Piece, mesh_of
from .render import Body, Picture, cast_shadows, lens, render
from .room import table
from .shapes import Dish, Mesh, box, ellipsoid, heap, join, look_at, place, revolve, tube

Floor = np.ndarray  # a dish's upper surface on the grid of `portions`; 0 beyond it
FAMILIES = (*TRAINED, *HELD_OUT)
FOOD, DISH, MAT = "food", "dish", "mat"  # labels; each food's is followed by its number


def tableau(rng: Generator, side_px: int, with_food: bool = True) -> Picture:
    """A dish or two and the usual clutter, from any height and direction."""
    bodies = [replace(table(_table_top(rng)), world_from_body=place(0, -0.2))]
    if rng.random() < 0.25:
        sheet = box((*rng.uniform(0.15, 0.45, 2), 0.001))
        bodies.append(Body(sheet, _plain(rng), place(yaw=rng.uniform(0, 3)), MAT))
    turns = rng.uniform(0, 7) + np.array([0, 1.7, 3.9])
    spots = [0j, *(rng.uniform(0.22, 0.28) * np.exp(1j * turns[: rng.integers(3)]))]
    for number, spot in enumerate(spots):
        pose = place(spot.real, spot.imag, yaw=rng.uniform(0, 7))
        for body in _cover(rng, with_food, first_food=10 * number):
            bodies.append(replace(body, world_from_body=pose @ body.world_from_body))
    bodies += _clutter(rng)

    width_m = rng.uniform(0.26, 0.42) if rng.random() < 0.65 else rng.uniform(0.42, 0.8)
    field_deg, elevation = rng.uniform(30, 55), np.radians(min(rng.uniform(42, 100), 89))
    away = place(yaw=rng.uniform(0, 7), pitch=-elevation)[:3, 0]
    target_m = np.r_[rng.normal(0, 0.07 * width_m, 2), 0]
    eye_m = target_m + away * width_m / 2 / np.tan(np.radians(field_deg) / 2)
    x, y = rng.uniform(-0.7, 0.7, 2)
    camera = look_at(eye_m, target_m, rng.normal(0, 0.1)), lens(side_px, side_px, field_deg)
    picture = render(bodies, *camera, lamp_m=(x, y, 1.25))
    cast_shadows(picture, bodies[1:], (x, y, 1.25))
    return picture


def stray_things(rng: Generator, side_px: int) -> Picture:
    """Cutlery, cloths and hands on nothing, from above, to lay over a photo."""
    bodies = [_utensil(rng, np.zeros_like(X_M)) for _ in range(rng.integers(1, 3))]
    bodies += [_napkin(rng, np.zeros_like(X_M))] * (rng.random() < 0.3)
    bodies += _arm(rng) if rng.random() < 0.25 else []
    return render(bodies, look_at((0, 0, 0.5), (0, 0, 0)), lens(side_px, side_px, 38))


def random_dish(rng: Generator) -> Dish:
    """A plate, a soup plate, a bowl or a tub."""
    u = rng.uniform
    dish = [
        Dish(u(0.07, 0.14), u(0.008, 0.022), u(0.55, 0.78), rng.choice([u(0.85, 0.95), 1])),
        Dish(u(0.1, 0.125), u(0.028, 0.04), u(0.35, 0.55), rng.choice([u(0.7, 0.85), 1])),
        Dish(u(0.06, 0.1), u(0.04, 0.06), u(0.25, 0.45), 1),
        Dish(u(0.055, 0.085), u(0.035, 0.058), u(0.78, 0.9), 1),
    ][rng.choice(4, p=(0.55, 0.15, 0.17, 0.13))]
    if rng.random() < 0.25:
        return replace(dish, squareness=u(3, 7), aspect=rng.choice([1, u(0.65, 1)]))
    return dish


def food_material(rng: Generator) -> Material:
    """Mostly brown, yellow, red or green, and often nearly white."""
    hue = rng.choice([rng.uniform(0, 55), rng.uniform(55, 125), 330], p=(0.76, 0.2, 0.04))
    colour = _hsv(hue, rng.uniform(0.35, 0.92), rng.uniform(0.3, 0.97))
    if rng.random() < 0.22:
        colour = _hsv(rng.uniform(35, 60), rng.uniform(0.01, 0.25), rng.uniform(0.85, 0.97))
    return _patterned(rng, colour, ("mottle", "mottle", "grains", "specks"), 0.0002, 0.002)


def glaze_material(rng: Generator) -> Material:
    colour = _hsv(rng.uniform(0, 360), rng.uniform(0.1, 0.8), rng.uniform(0.15, 0.9))
    if rng.random() < 0.65:
        colour = _hsv(rng.uniform(20, 60), rng.uniform(0, 0.2) ** 2 * 5, rng.uniform(0.78, 0.96))
    return STEEL if rng.random() < 0.08 else Material(colour, gloss=rng.uniform(0.1, 0.9))


def _hsv(hue: float, saturation: float, value: float) -> Colour:
    hsv = np.array([[[hue, saturation, value]]], np.float32)
    red, green, blue = (255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0]).tolist()
    return red, green, blue


def _patterned(
    rng: Generator, colour: Colour, patterns: tuple[Pattern, ...], fine_m: float, coarse_m: float
) -> Material:
    darker = 1 - rng.uniform(0, 0.85) ** 2 * rng.uniform(0.85, 1.15, 3)
    red, green, blue = np.multiply(colour, darker)
    pattern, texel_m = patterns[rng.integers(len(patterns))], log_uniform(rng, fine_m, coarse_m)
    return Material(colour, (red, green, blue), pattern, texel_m, rng.uniform(0, 0.8) ** 2)


def _wood(rng: Generator) -> Material:
    colour = _hsv(rng.uniform(18, 40), rng.uniform(0.3, 0.7), rng.uniform(0.35, 0.9))
    return _patterned(rng, colour, ("wood", "wood", "mottle"), 0.0004, 0.003)


def _plain(rng: Generator) -> Material:
    """Cloth, paper or plastic."""
    hue, saturation = rng.choice([0, rng.uniform(0, 360)], p=(0.25, 0.75)), rng.uniform(0.2, 0.9)
    colour = _hsv(hue, saturation, rng.uniform(0.1, 0.9))
    if rng.random() < 0.45:
        colour = _hsv(rng.uniform(0, 360), rng.uniform(0, 0.06), rng.uniform(0.75, 0.97))
    patterned = _patterned(rng, colour, ("weave", "mottle", "patches"), 0.0003, 0.002)
    return patterned if rng.random() < 0.4 else Material(colour, gloss=0.05)


def _table_top(rng: Generator) -> Material:
    return _wood(rng) if rng.random() < 0.55 else _plain(rng)


def _cover(rng: Generator, with_food: bool, first_food: int) -> Iterator[Body]:
    """One dish, a board or a bare spot of the table, and all that lies there."""
    kind, glaze, dish = rng.random(), glaze_material(rng), random_dish(rng)
    if kind < (0.72 if with_food else 0.5):
        floor_m = dish.floor_m(X_M, Y_M) * (dish.reach(X_M, Y_M) < 1)
        yield Body(dish.mesh, glaze, label=DISH)
        if rng.random() < 0.25:
            out = np.abs(dish.reach(X_M, Y_M) - rng.uniform(0.8, 0.93)) < rng.uniform(0.02, 0.06)
            band = heap(X_M, Y_M, dish.floor_m(X_M, Y_M), 0.0006 * out)
            yield Body(
                band, Material(_hsv(*rng.uniform((0, 0.1, 0.2), (360, 0.8, 0.9)))), label=DISH
            )
    elif kind < (0.82 if with_food else 0.85):
        floor_m, dish = _divided(rng), Dish(0.11, 0)
        yield Body(heap(X_M, Y_M, 0 * X_M, floor_m), glaze, label=DISH)
    elif kind < 0.9:
        floor_m, dish = 0.012 * (np.maximum(np.abs(X_M), 1.4 * np.abs(Y_M)) < 0.13), Dish(0.09, 0)
        yield Body(heap(X_M, Y_M, 0 * X_M, floor_m), _wood(rng), label=DISH)
    else:
        floor_m, dish = np.zeros_like(X_M), Dish(0.1, 0)

    deep = dish.depth_m > 0.026
    count = rng.choice(5, p=(0.12, 0.7, 0.18, 0, 0) if deep else (0.08, 0.15, 0.2, 0.42, 0.15))
    top_m, start = floor_m, rng.uniform(0, 7)
    for index in range(count * with_food):
        out_m = dish.radius_m * dish.aspect * rng.uniform(0.3, 0.48) * (count > 1)
        spot = out_m * np.exp(1j * (start + 2 * np.pi * index / count))
        look, label = food_material(rng), f"{FOOD} {first_food + index + 1}"
        if deep and index == 0 and rng.random() < 0.8:
            thickness_m = _filling(rng, dish)
        elif floor_m.any() and rng.random() < 0.45:
            radius_m = dish.radius_m * rng.uniform(0.28, 0.5) * (1.4 if count == 1 else 1)
            thickness_m = mound(rng, X_M - spot.real, Y_M - spot.imag, radius_m) * (floor_m > 0)
            thickness_m = spoon_out(rng, X_M, Y_M, thickness_m, rng.choice([0, 0, 2, 6]))
        else:
            yield from (Body(*each, label) for each in _pieces(rng, floor_m, spot, look))
            continue
        thickness_m = np.pad(thickness_m[1:-1, 1:-1], 1) * (thickness_m > 0.001)
        if thickness_m.any():
            top_m = np.maximum(top_m, floor_m + thickness_m)
            yield Body(heap(X_M, Y_M, floor_m, thickness_m), look, label=label)
    for _ in range(rng.choice(3, p=(0.45, 0.4, 0.15))):
        yield _utensil(rng, top_m)
    if rng.random() < 0.25:
        yield _napkin(rng, top_m)


def _divided(rng: Generator) -> Floor:
    """A tray or lunch box with compartments."""
    half_x, half_y = rng.uniform((0.11, 0.085), (0.15, 0.12))
    wall = np.maximum(np.abs(X_M) - half_x, np.abs(Y_M) - half_y)
    split_y, (near_x, far_x) = rng.uniform(-0.03, 0.03), rng.uniform(-0.06, 0.06, 2)
    apart = np.minimum(np.abs(Y_M - split_y), np.abs(X_M - np.where(split_y < Y_M, near_x, far_x)))
    wells = cv2.GaussianBlur(1.0 * ((wall < -0.009) & (apart > 0.004)), (0, 0), rng.uniform(2, 5))
    wells = ((wells - 0.62) / 0.38).clip(0) ** 0.8
    outline = cv2.GaussianBlur(1.0 * (wall < 0), (0, 0), 4) > 0.5
    return (0.003 + rng.uniform(0.015, 0.04) * (1 - wells)) * outline


def _filling(rng: Generator, dish: Dish) -> np.ndarray:
    """Soup, or something thicker that is heaped on its own level."""
    floor_m = dish.floor_m(X_M, Y_M)
    level_m = (dish.base_m + rng.uniform(0.35, 0.92) * dish.depth_m - floor_m).clip(0)
    if rng.random() < 0.55:
        return level_m
    heaped_m = level_m + 0.6 * mound(rng, X_M, Y_M, 0.8 * dish.radius_m * dish.aspect)
    return spoon_out(rng, X_M, Y_M, heaped_m, int(rng.integers(4)))


def _pieces(
    rng: Generator, floor_m: Floor, spot: complex, look: Material
) -> Iterator[tuple[Mesh, Material, Pose]]:
    """One large piece, or several small ones of one kind."""
    count, family = rng.choice([1, 1, 1, 2, 3, 4, 6]), FAMILIES[rng.integers(len(FAMILIES))]
    ml = log_uniform(rng, 25, 170) if count == 1 else log_uniform(rng, 25, 80) / count
    length = rng.choice([0, 0, rng.uniform(1, 1.5), rng.uniform(2.5, 4.5) if count < 3 else 1.2])
    for index in range(count):
        if length:
            grown = Piece.grown(ml, length, (1, 1), rng.uniform(0, 0.3) ** 2, (0.03, 2), rng)
            mesh = mesh_of(grown.cut(0.3 * ml)[0] if rng.random() < 0.25 else grown)
        else:
            mesh = settle(family(rng).with_volume(ml * rng.uniform(0.8, 1.2)), rng)
        out_m = np.cbrt(ml * 1e-6) * rng.uniform(0.4, 0.65) * np.sqrt(count) * (count > 1)
        at = spot + out_m * np.exp(2j * np.pi * index / count)
        z_m = _height_at(floor_m, at) - mesh.vertices_m[:, 2].min()
        yield mesh, look, place(at.real, at.imag, z_m, rng.uniform(0, 7))


def _height_at(layer_m: np.ndarray, at: complex) -> float:
    return float(layer_m.flat[np.abs(X_M + 1j * Y_M - at).argmin()])


def _stick(length_m: float, radii_m: list[float], flatness: float) -> Mesh:
    along = (1 - np.cos(np.linspace(0.1, np.pi - 0.1, 24))) / 2
    radius_m = np.interp(along, np.linspace(0, 1, len(radii_m)), radii_m)
    radius_m *= np.sqrt(1 - (2 * along - 1) ** 24)
    return tube(np.outer(-along * length_m, (1, 0, 0)), radius_m, flatness)


def _utensil(rng: Generator, under_m: Floor) -> Body:
    """Of steel, wood or plastic: a fork, knife, spoon, spatula or pair of chopsticks."""
    u, length_m = rng.uniform, rng.uniform(0.1, 0.23)
    chopstick = _stick(0.22, [0.0018, 0.0036], 1)
    scoop = ellipsoid((u(0.018, 0.032), u(0.012, 0.021), u(0.003, 0.007)))
    mesh = [
        *(props.FORK, props.SPOON, props.KNIFE),
        join(chopstick, chopstick.moved(place(0, u(0.005, 0.015), yaw=u(-0.1, 0.03)))),
        *[join(scoop, _stick(length_m, [u(0.003, 0.006), u(0.004, 0.007)], u(0.4, 1)))] * 2,
        *[_stick(u(0.15, 0.23), list(u(0.006, 0.011, 2)), u(0.2, 0.5))] * 2,
    ][rng.integers(8)]
    look = [STEEL, _wood(rng), _plain(rng)][rng.choice(3, p=(0.42, 0.45, 0.13))]
    tip = u(0.01, 0.11) * np.exp(1j * u(0, 7))
    z_m = max(_height_at(under_m, tip), float(np.quantile(under_m, 0.8))) + 0.005
    return Body(mesh, look, place(tip.real, tip.imag, z_m, u(0, 7), u(0, 0.15)), "utensil")


def _napkin(rng: Generator, under_m: Floor) -> Body:
    """Flat, tented over what it lies on, or crumpled."""
    spot = (X_M + 1j * Y_M - complex(*rng.uniform(-0.07, 0.07, 2))) * np.exp(7j * rng.random())
    crumpled = rng.random() ** 3
    ragged = spot + 0.008 * crumpled * ripples(rng, spot.shape, 12)
    half_x, half_y = rng.uniform(0.03, 0.07, 2)
    inside = (np.abs(ragged.real) < half_x) & (np.abs(ragged.imag) < half_y)
    tent_m = under_m[inside].max() + rng.uniform(0, 8) * (0.003 - np.abs(spot) ** 2).clip(-0.002)
    folds = np.abs(ripples(rng, spot.shape, rng.uniform(6, 20)))
    top_m = np.maximum(tent_m, under_m) + (0.002 + 0.008 * crumpled) * folds
    mesh = heap(X_M, Y_M, top_m, 0.001 * np.pad(inside[1:-1, 1:-1], 1))
    return Body(mesh, _plain(rng), label="napkin")


def _arm(rng: Generator) -> list[Body]:
    shade = np.array(SKIN.colour) * rng.uniform(0.35, 1.1) * rng.uniform(0.93, 1.05, 3)
    skin = Material((shade[0], shade[1], shade[2]))
    (hand, _), cuff = props.forearm(_plain(rng))
    if rng.random() < 0.4:  # a fist or a mitten
        wrist = _stick(0.3, [0.026, 0.03, 0.04], 0.9).moved(place(-0.05, 0, 0.04))
        hand = join(ellipsoid(rng.uniform((0.04, 0.03, 0.018), (0.06, 0.04, 0.03))), wrist)
        hand = hand.moved(place(-0.02, 0, 0.02))
    pose = place(yaw=rng.uniform(0, 7)) @ place(-rng.uniform(0.02, 0.2), 0, rng.uniform(0, 0.08))
    pose = pose @ place(yaw=rng.normal(0, 0.5))
    return [Body(mesh_of(mesh), look, pose, "arm") for mesh, look in ((hand, skin), cuff)]


def _clutter(rng: Generator) -> list[Body]:
    """Cups, jars, lids, phones and people."""
    bodies = _arm(rng) if rng.random() < 0.5 else []
    for _ in range(rng.integers(4)):
        at, radius_m = rng.uniform(0.17, 0.3) * np.exp(7j * rng.random()), rng.uniform(0.015, 0.04)
        jar = revolve(radius_m * np.array([1, 1, 0.8, 0.1]), np.array([0, 0.06, 0.075, 0.08]))
        slab = ellipsoid(rng.uniform((0.03, 0.025, 0.003), (0.08, 0.05, 0.012)), rng.uniform(3, 8))
        parts = [
            props.cup(rng.uniform(0.03, 0.08), glass=rng.random() < 0.5),
            ((props.cup(0.05)[0][0], glaze_material(rng)),),
            ((jar, _plain(rng)),),
            ((slab, _plain(rng)),),
        ][rng.integers(4)]
        pose = place(at.real, at.imag, 0.003, rng.uniform(0, 7))
        bodies += [Body(mesh_of(mesh), look, pose, "clutter") for mesh, look in parts]
    if rng.random() < 0.12:  # bent over the table
        pose = place(yaw=rng.uniform(0, 7)) @ place(0, rng.uniform(0.15, 0.24), -0.22)
        for body in props.person(0, _plain(rng))[1:]:
            bodies.append(replace(body, world_from_body=pose @ body.world_from_body))
    return bodies
