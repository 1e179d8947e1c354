"""Named meals. Each but the demo and the endless one is short and tries one thing."""

from collections.abc import Callable
from dataclasses import replace

from . import menu
from .camera import TURN_S, Camera
from .materials import Material
from .props import FORK, KNIFE, SPOON
from .script import Script
from .setting import Place, Serving
from .shapes import BOARD, BOWL, OVAL_PLATE, SIDE_PLATE, SQUARE_PLATE, TRAY, TUB

SITUATIONS: dict[str, Callable[[Script], None]] = {}

BLUE_GLAZE = Material((96, 136, 170), (84, 122, 158), gloss=0.5)
SLATE = Material((70, 74, 80), (58, 60, 66), gloss=0.3)
GINGHAM = Material((232, 230, 222), (92, 132, 120), "weave", texel_m=0.0016, gloss=0.0)
BEECH = Material((214, 172, 118), (170, 124, 78), "wood", texel_m=0.0008)
RED_CLOTH = Material((196, 34, 40), (164, 26, 34), "weave", 0.0005, gloss=0.0)
RICE_M, PEAS_M = (-0.04, 0.012), (0.05, 0.025)


def situation(write: Callable[[Script], None]) -> Callable[[Script], None]:
    SITUATIONS[write.__name__] = write
    return write


def _rice_and_peas(s: Script, plate: Place | None = None) -> tuple[Place, Serving, Serving]:
    plate = plate or s.lay()
    return plate, s.serve(plate, menu.RICE, 100, RICE_M), s.serve(plate, menu.PEAS, 50, PEAS_M)


def _dinner(s: Script) -> tuple[Place, Serving, Serving, Serving]:
    plate, rice, peas = _rice_and_peas(s)
    return plate, rice, peas, s.serve(plate, menu.SAUSAGE, 48, (0.008, -0.064), yaw_deg=8)


@situation
def demo(s: Script) -> None:
    s.camera = Camera(s.rng, bearing_deg=-105, elevation_deg=58, distance_m=0.47)
    plate = s.lay()
    s.cup((0.185, 0.13))
    rice = s.serve(plate, menu.RICE, 125, (-0.036, 0.02))
    broccoli = s.serve(plate, menu.BROCCOLI, 48, (0.036, 0.058), (0.064, 0.018), (0.04, -0.018))
    sausage = s.serve(plate, menu.SAUSAGE, 55, (-0.004, -0.062), yaw_deg=0)
    for food, ml in [(rice, 12), (sausage, 9), (rice, 13), (broccoli, None), (rice, 11)]:
        s.bite(food, ml)
    s.poke(rice)
    for food, ml in [(sausage, 11), (rice, 12), (broccoli, None), (sausage, 10), (rice, 9)]:
        s.bite(food, ml)


@situation
def quick(s: Script) -> None:
    _, rice, peas, sausage = _dinner(s)
    for food in (rice, sausage, peas):
        s.bite(food)


@situation
def late(s: Script) -> None:
    """The diner waits a while before the first bite."""
    _, rice, _ = _rice_and_peas(s)
    s.wait(3)
    s.bite(rice)


@situation
def empty(s: Script) -> None:
    s.lay()
    s.wait(4.5)


@situation
def endless(s: Script) -> None:
    _, rice, peas = _rice_and_peas(s)
    while s.now_s < s.length_s - 15:
        food, spot_m, full_ml = (rice, RICE_M, 100) if s.rng.random() < 0.65 else (peas, PEAS_M, 50)
        if food.left_ml < 0.4 * full_ml:
            s.refill(food, 0.6 * full_ml, spot_m)
        else:
            s.bite(food, 9)
        s.wait(s.rng.uniform(1, 8))


# Dishes


@situation
def arriving(s: Script) -> None:
    plate, rice, _ = _rice_and_peas(s)
    s.arrive(plate)
    s.wait(1)
    s.bite(rice)


@situation
def slid(s: Script) -> None:
    plate, rice, peas = _rice_and_peas(s)
    s.bite(rice)
    s.slide(plate, (-0.04, 0.02), turn_deg=50)
    s.bite(peas)


@situation
def lifted(s: Script) -> None:
    plate, rice, _ = _rice_and_peas(s)
    s.lift(plate)
    s.bite(rice)


@situation
def cleared(s: Script) -> None:
    plate, rice, _ = _rice_and_peas(s)
    s.bite(rice)
    s.clear(plate)
    s.wait(2)


@situation
def courses(s: Script) -> None:
    starter = s.lay(SIDE_PLATE, glaze=BLUE_GLAZE)
    tomatoes = s.serve(starter, menu.TOMATO, 42, (-0.025, 0.015), (0.025, 0.018), (0, -0.028))
    main, rice, peas = _rice_and_peas(s, s.lay(OVAL_PLATE))
    s.bite(tomatoes, None)
    s.clear(starter)
    s.arrive(main)
    s.wait(1)
    s.bite(rice)
    s.bite(peas)


@situation
def carried(s: Script) -> None:
    s.camera = Camera(s.rng, distance_m=0.6)
    plate, side = s.lay(at_m=(0.04, 0)), s.lay(SIDE_PLATE, (-0.19, 0), BLUE_GLAZE)
    s.serve(plate, menu.PEAS, 60, (0.04, 0.02))
    potatoes = s.serve(side, menu.POTATO, 56, (-0.024, 0.016), (0.024, -0.016))
    s.carry(potatoes, plate, (-0.04, -0.02))
    s.bite(potatoes, 12)


@situation
def two_diners(s: Script) -> None:
    s.camera = Camera(s.rng, bearing_deg=90, elevation_deg=70, distance_m=0.76)
    left = s.lay(at_m=(-0.2, 0), seat_m=-0.23)
    right = s.lay(SQUARE_PLATE, (0.2, 0), SLATE, seat_m=0.23)
    beans, mash = s.serve(left, menu.BEANS, 130), s.serve(right, menu.MASH, 150)
    with s.meanwhile():
        s.bite(beans, 14)
        s.bite(beans, 14)
    s.wait(1.5)
    for _ in range(3):
        s.bite(mash, 14)


@situation
def tub(s: Script) -> None:
    yoghurt = s.serve(s.lay(TUB), menu.YOGHURT, 300)
    for _ in range(4):
        s.bite(yoghurt, 14)


@situation
def board(s: Script) -> None:
    wood = s.lay(BOARD, glaze=BEECH)
    tomatoes = s.serve(wood, menu.TOMATO, 28, (0.03, 0.04), (0.07, 0.02))
    s.bite(s.serve(wood, menu.SAUSAGE, 55, (-0.03, -0.04), yaw_deg=10), 12)
    s.bite(tomatoes, None)


@situation
def tray(s: Script) -> None:
    divided = s.lay(TRAY, glaze=BLUE_GLAZE)
    mash, beans = (
        s.serve(divided, menu.MASH, 100, (-0.065, 0)),
        s.serve(divided, menu.BEANS, 70, (0.065, 0)),
    )
    s.bite(mash)
    s.bite(beans)


@situation
def cut_off(s: Script) -> None:
    """The picture's edge runs through the side plate and its potatoes."""
    s.camera = Camera(s.rng, bearing_deg=90)
    _, rice, _ = _rice_and_peas(s)
    side = s.lay(SIDE_PLATE, (-0.275, 0), BLUE_GLAZE)
    potatoes = s.serve(side, menu.POTATO, 66, (0.035, 0), (-0.015, 0.028), (-0.015, -0.028))
    s.bite(rice)
    s.bite(potatoes, None)
    s.bite(potatoes, None)


@situation
def under_way(s: Script) -> None:
    """The fork is in the rice when the recording starts."""
    _, rice, peas = _rice_and_peas(s)
    s.clock.now_s = -0.8
    s.bite(rice, 12)
    s.bite(peas)


# Food that moves and is not eaten


@situation
def stirred(s: Script) -> None:
    _, rice, _ = _rice_and_peas(s)
    s.stir(rice)
    s.bite(rice)


@situation
def cut(s: Script) -> None:
    *_, sausage = _dinner(s)
    s.cut(sausage, 12)
    s.bite(sausage, None)


@situation
def pushed(s: Script) -> None:
    plate = s.lay()
    mash = s.serve(plate, menu.MASH, 100, RICE_M)
    potato = s.serve(plate, menu.POTATO, 28, (0.05, -0.02))
    s.push(potato, (0, 0.05))
    s.push(mash, (0.05, -0.06))
    s.bite(potato, None)


@situation
def mixed(s: Script) -> None:
    _, rice, peas = _rice_and_peas(s)
    s.mix(rice, peas)
    s.bite(rice)
    s.bite(rice)


@situation
def seconds(s: Script) -> None:
    _, rice, _ = _rice_and_peas(s)
    s.bite(rice)
    s.refill(rice, 45, RICE_M)
    s.bite(rice)


@situation
def new_food(s: Script) -> None:
    plate, rice, _ = _rice_and_peas(s)
    s.bite(rice)
    s.bite(s.serve_late(plate, menu.BEANS, 40, (0.016, -0.058)))


@situation
def laid_aside(s: Script) -> None:
    plate = s.lay()
    rice, potato = (
        s.serve(plate, menu.RICE, 100, RICE_M),
        s.serve(plate, menu.POTATO, 23, (0.05, -0.02)),
    )
    s.bite(rice, 11)
    s.carry(potato, s.bare_table((-0.18, 0.02)), (0, 0))
    s.wait(3)


# Things that are not food


@situation
def cutlery(s: Script) -> None:
    plate, rice, _ = _rice_and_peas(s)
    knife = s.lay_down(KNIFE, plate, (-0.02, -0.055), yaw_deg=172)
    s.bite(rice)
    s.take_away(knife)
    s.lay_down(FORK, plate, (0.012, -0.035), yaw_deg=125)


@situation
def napkin(s: Script) -> None:
    plate, _, peas = _rice_and_peas(s)
    dropped = s.drop_napkin(plate, (0.052, -0.02))
    s.wait(2.5)
    s.take_away(dropped)
    s.bite(peas)


@situation
def wooden(s: Script) -> None:
    """A wooden spoon and a red napkin have the colours of food."""
    plate, rice, _ = _rice_and_peas(s)
    plate.diner.cutlery = BEECH
    spoon = s.lay_down(SPOON, plate, (-0.01, -0.055), yaw_deg=172)
    s.bite(rice)
    s.take_away(spoon)
    s.drop_napkin(plate, (0.03, -0.07), RED_CLOTH)
    s.wait(1.5)


@situation
def hovering(s: Script) -> None:
    """After the first bite, the other hand hangs over the rice until the end."""
    plate, rice, _ = _rice_and_peas(s)
    s.bite(rice, 13)
    s.hover(plate, (-0.045, 0.095))
    for _ in range(2):
        s.bite(rice, 14)


@situation
def resting_hand(s: Script) -> None:
    plate, rice, _ = _rice_and_peas(s)
    s.bite(rice, rest=False)
    s.rest_hand(plate, (0, -0.04), seconds=4)
    s.bite(rice)


@situation
def cup(s: Script) -> None:
    s.camera = Camera(s.rng, distance_m=0.58)
    _, rice, _ = _rice_and_peas(s)
    s.cup((-0.18, 0.04), glass=True)
    s.drink(s.cup((0.18, 0.03)), to_level_m=0.05)
    s.bite(rice)


# Food in the hand


@situation
def in_hand(s: Script) -> None:
    s.eat_from_hand(s.serve(s.lay(SIDE_PLATE), menu.BREAD, 95), bites=3, ml=39)


@situation
def in_hand_seen(s: Script) -> None:
    """The camera sees as high as the mouth."""
    s.camera = Camera(s.rng, bearing_deg=90, elevation_deg=45, distance_m=0.7)
    s.camera.tilt_up(13)
    in_hand(s)


@situation
def roll_taken(s: Script) -> None:
    """It is eaten out of sight, and the recording stops half a minute after it was taken."""
    roll = s.serve(s.lay(SIDE_PLATE), menu.BREAD, 105)
    s.finish_from_hand(roll, bites=5, chewing_s=3)
    s.wait(s.bites[0].start_s + 28.5 - s.now_s)


@situation
def lifted_bowl(s: Script) -> None:
    bowl = s.lay(BOWL, glaze=BLUE_GLAZE)
    porridge = s.serve(bowl, menu.PORRIDGE, 300)
    s.bite(porridge, 13)
    with s.holding(bowl):
        for _ in range(5):
            s.bite(porridge, 22, rest=False)
    s.wait(2.5)


@situation
def bone(s: Script) -> None:
    s.eat_from_hand(s.serve(s.lay(glaze=BLUE_GLAZE), menu.DRUMSTICK, 70), 3, 57, scrap=menu.BONE)


@situation
def peel(s: Script) -> None:
    s.eat_from_hand(s.serve(s.lay(), menu.BANANA, 120), 3, 80, scrap=menu.PEEL)


# Bites that are hard to see


@situation
def soup(s: Script) -> None:
    bowl = s.serve(s.lay(BOWL, glaze=BLUE_GLAZE), menu.SOUP, 280)
    for _ in range(4):
        s.bite(bowl, 11)


@situation
def sips(s: Script) -> None:
    bowl = s.serve(s.lay(BOWL, glaze=BLUE_GLAZE), menu.SOUP, 280)
    for _ in range(5):
        s.bite(bowl, 4)


@situation
def white(s: Script) -> None:
    rice = s.serve(s.lay(), menu.WHITE_RICE, 120)
    s.bite(rice)
    s.bite(rice)


@situation
def wet(s: Script) -> None:
    """Holes come and go in a quarter of the beans' depth."""
    s.sensor = replace(s.sensor, flicker=0.25)
    beans = s.serve(s.lay(), menu.BEANS, 140)
    for _ in range(4):
        s.bite(beans, 12)


@situation
def small_bites(s: Script) -> None:
    _, rice, peas = _rice_and_peas(s)
    for food in (rice, peas, rice, rice):
        s.bite(food, 2.5)


@situation
def hurried(s: Script) -> None:
    plate, rice, _ = _rice_and_peas(s)
    s.clock.pace = 0.6
    for _ in range(6):
        s.bite(rice, 8, rest=False)
    s.clock.pace = 1.0
    plate.diner.rest()


@situation
def nibbles(s: Script) -> None:
    _, rice, _ = _rice_and_peas(s)
    s.clock.pace = 0.5
    for _ in range(10):
        s.bite(rice, 0.6)


# The camera and the light


def _between_two_bites(s: Script, mishap: Callable[[], None]) -> None:
    _, rice, peas = _rice_and_peas(s)
    s.bite(rice)
    mishap()
    s.wait(3)
    s.bite(peas)


@situation
def knocked(s: Script) -> None:
    _between_two_bites(s, lambda: s.camera.knock(s.now_s))


@situation
def covered(s: Script) -> None:
    _between_two_bites(s, lambda: s.camera.cover(s.now_s, s.now_s + 1.5))


@situation
def relit(s: Script) -> None:
    _between_two_bites(s, lambda: s.change_light((0.74, 0.64, 0.5), lamp_m=(0.55, -0.2, 1.2)))


@situation
def drifting(s: Script) -> None:
    s.sensor = replace(s.sensor, drift_m=0.003, warm_up_s=10)
    _, rice, peas = _rice_and_peas(s)
    s.poke(rice)
    s.wait(4)
    s.poke(peas)


@situation
def noisy(s: Script) -> None:
    s.sensor = replace(s.sensor, noise_m=0.0025, dropout=0.32, colour_noise=5, fattening_mrad=1.2)
    quick(s)


@situation
def glossy(s: Script) -> None:
    """About a third of the plate's pixels have no depth."""
    _, rice, peas = _rice_and_peas(s, s.lay(glaze=replace(BLUE_GLAZE, gloss=0.9, scatter=0.27)))
    s.bite(rice)
    s.bite(peas)


@situation
def face(s: Script) -> None:
    s.camera = Camera(s.rng, bearing_deg=90, elevation_deg=36, distance_m=0.8)
    s.camera.tilt_up(14)
    _, rice, _ = _rice_and_peas(s)
    s.bite(rice)
    s.wait(1)


@situation
def orbit(s: Script) -> None:
    s.camera = Camera(s.rng, elevation_deg=60, sway=0.5)
    _dinner(s)
    s.camera.carry_round(s.now_s - 1, s.now_s + 17, degrees=360)
    s.wait(17)


@situation
def worn(s: Script) -> None:
    s.camera = Camera.on_head(s.rng)
    _between_two_bites(s, lambda: s.camera.glance(s.now_s - 0.5, s.now_s + 2.5))


@situation
def glance(s: Script) -> None:
    """The first bite is taken while the camera looks away."""
    s.camera = Camera.on_head(s.rng)
    _, rice, peas = _rice_and_peas(s)
    start_s = s.now_s
    s.wait(TURN_S)
    s.bite(rice, 12)
    s.camera.glance(start_s, s.now_s + 0.5)
    s.wait(2.5)
    s.bite(peas)


@situation
def worn_messy(s: Script) -> None:
    s.camera, s.table = Camera.on_head(s.rng), GINGHAM
    plate, rice, peas, sausage = _dinner(s)
    s.stir(rice, strokes=4)
    s.bite(rice)
    s.cut(sausage, 12)
    s.slide(plate, (0.02, 0.015), turn_deg=-25)
    s.bite(sausage, None)
    s.bite(peas, 8)
