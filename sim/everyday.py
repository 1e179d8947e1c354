"""Short meals drawn at random, with dishes, habits, mounts and sensors at everyday rates.

The rates are guesses at a laboratory's lunches. None was counted at a real table.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from . import menu, shapes
from .camera import Camera
from .materials import CHINA, STEEL, WOOD, Material
from .meal import Meal
from .menu import Food, Heaped, Solid
from .props import FORK, KNIFE, LINEN
from .render import lens
from .script import Script
from .sensor import Sensor
from .setting import Place, Serving
from .situations import BEECH, BLUE_GLAZE, GINGHAM, RED_CLOTH, SLATE

T = TypeVar("T")

MOUNTS = {"across": 0.5, "beside": 0.2, "overhead": 0.15, "worn": 0.15}
DISHES = {
    "plate": 0.48,
    "soup plate": 0.1,
    "bowl": 0.15,
    "tub": 0.07,
    "board": 0.06,
    "tray": 0.05,
    "bare table": 0.05,
    "cut off": 0.04,
}
# The share of meals that show each, of those whose dish and foods allow it.
HABITS = {
    "poke": 0.15,
    "stir": 0.12,
    "cutlery": 0.12,
    "napkin": 0.07,
    "seconds": 0.1,
    "hover": 0.06,
    "from the hand": 0.5,
    "lifted bowl": 0.15,
    "slide": 0.1,
}
MOST_HABITS = 2
LAST_BITE_S = 14.0  # none but the second starts later, so that a meal lasts 10 to 20 s

PLATES = (shapes.PLATE, shapes.PLATE, shapes.OVAL_PLATE, shapes.SQUARE_PLATE)
GLAZES = (CHINA, CHINA, CHINA, BLUE_GLAZE, SLATE, Material((225, 205, 160), gloss=0.4))
TABLES = (WOOD, WOOD, GINGHAM, Material((206, 206, 202), (180, 180, 178)))
HEAPS = (menu.RICE, menu.WHITE_RICE, menu.MASH, menu.PEAS, menu.BEANS, menu.STEW)
MORSELS = (menu.POTATO, menu.TOMATO, menu.BROCCOLI)  # each piece is one bite
HELD = (menu.BREAD, menu.DRUMSTICK)
LIQUIDS = (menu.SOUP, menu.PORRIDGE, menu.YOGHURT)


@dataclass(frozen=True)
class Draw:
    meal: Meal
    mount: str
    dish: str
    habits: tuple[str, ...]


def draw(seed: int, size: tuple[int, int] = (424, 320), fps: float = 10.0) -> Draw:
    """The seed alone sets what happens."""
    rng = np.random.default_rng([seed, 7])
    s, dish = Script(rng), _by_share(rng, DISHES)
    mount = "across" if dish == "cut off" else _by_share(rng, MOUNTS)
    s.camera, s.table = _camera(rng, mount), _any(rng, TABLES)
    s.clock.pace = rng.uniform(0.75, 1.0)
    place = _lay(s, dish)
    habits = _eat(s, place, _serve(s, place))
    return Draw(Meal(s, lens(*size), fps, _sensor(rng, seed)), mount, dish, habits)


def _any(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def _by_share(rng: Generator, shares: Mapping[str, float]) -> str:
    return str(rng.choice(list(shares), p=list(shares.values())))


def _camera(rng: Generator, mount: str) -> Camera:
    if mount == "worn":
        return Camera.on_head(rng)
    bearing_deg = (_any(rng, (15, 165)) if mount == "beside" else 90) + rng.uniform(-20, 20)
    elevation_deg = rng.uniform(76, 86) if mount == "overhead" else rng.uniform(50, 72)
    return Camera(rng, bearing_deg, elevation_deg, rng.uniform(0.42, 0.62))


def _sensor(rng: Generator, seed: int) -> Sensor:
    return Sensor(
        seed=seed,
        noise_m=rng.uniform(0.0007, 0.0018),
        fixed_share=rng.uniform(0.1, 0.4),
        grain_mrad=rng.uniform(2, 5),
        window_mrad=rng.uniform(1, 4.5),
        fattening_mrad=rng.uniform(0, 2),
        dropout=rng.uniform(0.12, 0.3),
        flicker=rng.uniform(0.05, 0.25) if rng.random() < 0.25 else 0.0,
        depth_scale=rng.uniform(0.99, 1.01),
        colour_noise=rng.uniform(1, 4),
    )


def _lay(s: Script, kind: str) -> Place:
    at_m = s.rng.uniform(-0.015, 0.015, 2)
    if kind == "bare table":
        return s.bare_table((at_m[0], at_m[1]))
    dish, glazes = {
        "soup plate": (shapes.SOUP_PLATE, GLAZES),
        "bowl": (shapes.BOWL, GLAZES),
        "tub": (shapes.TUB, (CHINA,)),
        "board": (shapes.BOARD, (BEECH, SLATE)),
        "tray": (shapes.TRAY, (BLUE_GLAZE, CHINA, replace(STEEL, scatter=0.5))),
    }.get(kind, (_any(s.rng, PLATES), GLAZES))
    if kind == "cut off":  # the picture's side crosses the dish between its middle and its rim
        pose, view = s.camera.pose(0), lens()
        edge_m = np.linalg.norm(pose[:3, 3]) * view.cx / view.fx
        at_m = pose[:2, 0] * (edge_m - s.rng.uniform(0.3, 0.8) * dish.radius_m)
    return s.lay(dish, (at_m[0], at_m[1]), _any(s.rng, glazes))


def _serve(s: Script, place: Place) -> list[Serving]:
    rng, dish = s.rng, place.dish

    def serve(food: Food, low_ml: float, high_ml: float, *spots_m: tuple[float, float]) -> Serving:
        red, green, blue = np.clip(food.material.colour * rng.normal(1, 0.05, 3), 0, 255)
        tinted = replace(food, material=replace(food.material, colour=(red, green, blue)))
        yaw_deg = rng.uniform(-10, 10) if len(spots_m) == 1 else None
        return s.serve(place, tinted, rng.uniform(low_ml, high_ml), *spots_m, yaw_deg=yaw_deg)

    first, second = (HEAPS[each] for each in rng.permutation(len(HEAPS))[:2])
    if dish in (shapes.SOUP_PLATE, shapes.BOWL, shapes.TUB):
        if dish is not shapes.TUB and rng.random() < 0.4:
            return [serve(first, 120, 220)]
        return [serve(_any(rng, LIQUIDS), 220, 360)]
    if dish.divided:
        return [serve(first, 70, 110, (-0.065, 0)), serve(second, 50, 100, (0.065, 0))]

    side, servings = _any(rng, (-1, 1)), []
    if dish.depth_m:  # nobody heaps peas on a board
        servings.append(serve(first, 70, 120, (-0.042 * side, 0.016)))
    if dish.depth_m and rng.random() < 0.6:
        servings.append(serve(second, 40, 60, (0.052 * side, 0.028)))
    elif not dish.depth_m or rng.random() < 0.7:
        spots_m = [(x * side, y) for x, y in ((0.032, 0.052), (0.066, 0.022), (0.034, -0.008))]
        servings.append(serve(_any(rng, MORSELS), 30, 46, *spots_m))
    if not dish.depth_m or rng.random() < 0.5:
        food = _any(rng, HELD) if rng.random() < 0.4 else menu.SAUSAGE
        servings.append(serve(food, 48, 70, (0.006 * side, -0.066)))
    return servings


def _eat(s: Script, place: Place, servings: list[Serving]) -> tuple[str, ...]:
    """Two to four bites, with the habits that chance allows between them. Returns those."""
    rng, bites = s.rng, int(s.rng.integers(2, 5))
    possible = _habits(s, place, servings)
    drawn = [name for name in possible if rng.random() < HABITS[name]]
    habits = tuple(str(name) for name in rng.permutation(drawn)[:MOST_HABITS])
    steps = [possible[name] for name in habits] + [lambda: _bite(s, servings)]
    for index in rng.permutation(len(steps)):
        steps[index]()
    while len(s.bites) < 2 or (len(s.bites) < bites and s.now_s < LAST_BITE_S):
        _bite(s, servings)
    return habits


def _bite(s: Script, servings: list[Serving], rest: bool = True) -> None:
    def in_morsels(serving: Serving) -> bool:
        return any(serving.food.name == each.name for each in MORSELS)

    left = [each for each in servings if each.left_ml > (0 if in_morsels(each) else 22)]
    serving = _any(s.rng, left)
    s.bite(serving, None if in_morsels(serving) else s.rng.uniform(6, 15), rest)


def _habits(s: Script, place: Place, servings: list[Serving]) -> dict[str, Callable[[], None]]:
    rng, dish = s.rng, place.dish
    heap = next((each for each in servings if isinstance(each.food, Heaped)), None)
    held = next((each for each in servings if each.food.name in [f.name for f in HELD]), None)

    def cutlery() -> None:
        place.diner.cutlery = _any(rng, (STEEL, STEEL, STEEL, BEECH))
        laid = s.lay_down(_any(rng, (KNIFE, FORK)), place, (-0.02, -0.05), rng.uniform(120, 175))
        if rng.random() < 0.5:
            s.take_away(laid)

    def napkin() -> None:
        dropped = s.drop_napkin(place, (0.06, -0.03), _any(rng, (LINEN, RED_CLOTH)))
        s.take_away(dropped)

    def seconds() -> None:
        assert heap
        x_m, y_m = heap.portions[0].pile.top_m[..., :2].mean(axis=(0, 1))
        s.refill(heap, rng.uniform(25, 50), (x_m, y_m))

    def hover() -> None:
        s.hover(place, (rng.uniform(-0.05, 0), rng.uniform(-0.02, 0.04)))
        if rng.random() < 0.6:
            _bite(s, servings)
            s.other_hand.rest()

    def from_the_hand() -> None:
        assert held and isinstance(held.food, Solid)
        if held.food.name == menu.BREAD.name and rng.random() < 0.3:
            s.finish_from_hand(held, bites=3)
        else:
            s.eat_from_hand(held, bites=2, ml=0.4 * held.left_ml)

    def lifted_bowl() -> None:
        with s.holding(place):
            for _ in range(2):
                _bite(s, servings, rest=False)

    def slide() -> None:
        x_m, y_m = rng.uniform(-0.03, 0.03, 2)
        s.slide(place, (x_m, y_m), rng.uniform(-35, 35))

    wide = dish.radius_m > 0.1 and dish is not shapes.SOUP_PLATE
    allowed = {
        "poke": (True, lambda: s.poke(servings[0])),
        "stir": (heap, lambda: s.stir(heap or servings[0], strokes=4)),
        "cutlery": (wide, cutlery),
        "napkin": (wide, napkin),
        "seconds": (heap, seconds),
        "hover": (True, hover),
        "from the hand": (held, from_the_hand),
        "lifted bowl": (dish in (shapes.BOWL, shapes.TUB), lifted_bowl),
        "slide": (dish is not shapes.NO_DISH, slide),
    }
    return {name: act for name, (possible, act) in allowed.items() if possible}
