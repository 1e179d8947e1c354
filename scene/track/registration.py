"""Where a known dish is now: a fine fit for every frame, and a search after it has been moved."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from ...stream.frame import Frame, Pose
from ..dishes.revolution import EDGE_M
from ..grid.layers import blur, grow, slope
from ..grid.surface import CELL_M, LOWEST_M, Layout, Surface, cell_centres_m, window
from ..scales import CLEAR_M, SOME, SPOT_CELLS, STEEP, mostly, share

POINTS = 5_000  # of a frame: they place a dish within 0.05 mm
FEWEST_POINTS = 400  # with fewer, the pose from SLAM is the better guess
FLATTEST = 0.2  # a gentler slope may be the camera's own pattern, which moves with the camera
SLIDING_M = 0.0004  # in one frame: the dish is being moved, so reach further
LEAST_TURN_INFORMATION_M4 = 1.5e-7  # a tenth of what one heap gives; below it a turn is not fitted
LEVER_M = 0.05  # how far from the centre a turn is felt
DAMPING = 8 * np.square([1, 1, LEVER_M, 1, LEVER_M, LEVER_M])  # holds what the shape leaves free
HELD = 1e12  # the damping of what may not move at all
SHIFT, TURN, TILT = (0, 1), (2,), (4, 5)  # among the six unknowns of a step
FASTEST_DRIFT = 2e-4  # of the depth scale in a frame: any faster, and the dish is being lifted

SAMPLES = 160  # of the food, and as many of the rim
SEARCH_STEP_M, SEARCH_TURNS = CLEAR_M, 36  # heights match if they differ by less than a step
COARSE_M = 2 * SEARCH_STEP_M  # how far off a pose from SLAM or from a search may be
TURN_COST = 5.0  # in votes a radian: a bowl of soup fits at any turn, and has most likely made none


@dataclass(frozen=True)
class Placement:
    dish_from_camera: Pose
    depth_scale: float = 1.0  # undoes the drift of a warming camera

    @property
    def dish_from_depth(self) -> Pose:
        return self.dish_from_camera * (*[self.depth_scale] * 3, 1)


def target_of(height_m: np.ndarray, layout: Layout) -> np.ndarray:
    """What `refine` fits to: each cell's height, two slopes, and whether it is bare."""
    smooth_m = blur(height_m, np.isfinite(height_m), EDGE_M)
    slope_y, slope_x = np.gradient(smooth_m, CELL_M)
    steepness = cv2.magnitude(slope_x, slope_y)
    # A cell that smoothing moves far is beside an edge, and its slope is false.
    usable = (steepness < STEEP) & (np.abs(smooth_m - height_m) < EDGE_M / 2)
    usable &= layout.inside | (height_m < CLEAR_M)  # whatever stands beside the dish may move
    # Beside a wall, smoothing gives level ground a slope that would push the dish along for ever.
    sharp_m = cv2.medianBlur(np.where(np.isnan(height_m), smooth_m, height_m), 5)
    sloping = np.minimum(steepness, 2 * slope(sharp_m)) > FLATTEST
    layers = (
        np.where(usable, height_m, np.nan),
        slope_x * sloping,
        slope_y * sloping,
        ~grow(layout.food > 0, SEARCH_STEP_M),  # a food may reach beyond its outline
    )
    return cv2.merge([each.astype(np.float32) for each in layers])


def refine(
    target: np.ndarray,
    frame: Frame,
    guess: Placement,
    still: bool,
    width_m: float,
    held: tuple[int, ...] = (),
    sliding: bool = False,
) -> Placement:
    """Fit a frame to a dish's map, ignoring points that are more than `width_m` off it.

    Before a still camera a dish can only slide and turn, and an offset in height is put down to
    the depth scale. Left free, a bowl's tilt and shift would wander off together.
    """
    box = window(frame.pinhole, guess.dish_from_camera, len(target))
    stride = max(round(np.sqrt((box[2] - box[0]) * (box[3] - box[1]) / (2 * POINTS))), 1)
    for reach_m in (
        (width_m,) if still and not sliding else (max(COARSE_M, width_m), width_m, width_m)
    ):
        lens, pose = frame.pinhole.parameters, guess.dish_from_depth
        hessian, gradient, points = _normal_equations(
            target, frame.depth_m, lens, pose, box, stride, reach_m, still
        )
        if points < FEWEST_POINTS:
            break
        hessian += np.tril(hessian, -1).T + np.diag(DAMPING)
        point_m2 = (stride * np.linalg.norm(pose[:3, 3]) / frame.pinhole.fx) ** 2
        turn_m4 = point_m2 * (1 / np.linalg.inv(hessian)[2, 2] - DAMPING[2])
        fixed = held + TURN * bool(turn_m4 < LEAST_TURN_INFORMATION_M4) + TILT * still
        hessian[fixed, fixed] = HELD
        x, y, yaw, rise, roll, pitch = np.linalg.solve(hessian, -gradient)
        unsure_m = width_m * np.sqrt(np.trace(np.linalg.inv(hessian)[:2, :2]))
        shift_m = np.linalg.norm([x, y, yaw * len(target) * CELL_M / 4])
        moved = shift_m > max(SLIDING_M * still, unsure_m)
        if not moved:  # else each new pit would push the dish a little further
            x = y = yaw = 0.0
        step = np.eye(4)
        step[:3, :3] = cv2.Rodrigues(np.array([roll, pitch, yaw]))[0]
        step[:3, 3] = x, y, 0 if still else rise
        drift = min(max(rise, -FASTEST_DRIFT), FASTEST_DRIFT) if still and not sliding else 0
        guess = Placement(step @ guess.dish_from_camera, guess.depth_scale * (1 + drift))
        if still and not sliding and moved:
            return refine(target, frame, guess, still, width_m, held, sliding=True)
    return guess


def search(
    known: Surface, layout: Layout, seen: Surface, reach_m: float, by_food: bool = True
) -> Pose | None:
    """Try the dish at every turn, and every shift within reach of the centre of `seen`.

    The answer is `seen_from_dish`, or None if this dish, and `by_food` its food, is not there.
    """
    samples, is_food = _samples(known, layout)
    if not by_food:
        samples, is_food = samples[~is_food], is_food[~is_food]
    scene = np.dstack([_crests_m(seen.height_m), seen.colour])
    best = np.zeros(3)
    step_m, turn = SEARCH_STEP_M, 2 * np.pi / SEARCH_TURNS
    shifts, turns = int(reach_m / step_m), SEARCH_TURNS // 2
    for _ in range(3):
        best = _best_pose(samples, scene, best, step_m, shifts, turn, turns)
        step_m, turn, shifts, turns = step_m / 3, turn / 3, 3, 3
    x, y, cos, sin = best[0], best[1], np.cos(best[2]), np.sin(best[2])
    votes = np.array([_vote(sample, scene, x, y, cos, sin) for sample in samples])
    in_sight, agrees = votes != 0, votes > 0
    rim_differs = share(~agrees, in_sight & ~is_food) > SOME
    if rim_differs or mostly(~agrees[in_sight & is_food]) or not mostly(in_sight):
        return None
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


def _crests_m(height_m: np.ndarray) -> np.ndarray:
    """Each cell as high as its highest neighbour, so that a thin rim is wide enough to hit."""
    highest_m = cv2.dilate(np.fmax(height_m, LOWEST_M), np.ones((3, 3), np.uint8))
    return np.where(highest_m > LOWEST_M, highest_m, np.float32(np.nan))


def _samples(known: Surface, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Rows of x, y, height and colour, in a random order, and which of them are food."""
    seen = np.isfinite(known.height_m) & layout.inside
    rim = (layout.food == 0) & (layout.floor_m >= np.median(layout.floor_m[layout.inside]))
    rng = np.random.default_rng(0)
    parts = [
        rng.permutation(np.flatnonzero(seen & part))[:SAMPLES] for part in (layout.food > 0, rim)
    ]
    cells = rng.permutation(np.concatenate(parts))
    layers = np.dstack([*cell_centres_m(len(seen)), _crests_m(known.height_m), known.colour])
    return layers.reshape(-1, 6)[cells], layout.food.ravel()[cells] > 0


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _vote(
    sample: np.ndarray, scene: np.ndarray, x: float, y: float, cos: float, sin: float
) -> float:
    """Up to 1 if the scene agrees with the sample, 0 if it is unseen there, else negative."""
    column = (cos * sample[0] - sin * sample[1] + x) / CELL_M + len(scene) / 2
    row = (sin * sample[0] + cos * sample[1] + y) / CELL_M + len(scene) / 2
    if min(row, column) < 0 or max(row, column) >= len(scene):
        return 0.0
    i, j = int(row), int(column)
    off = (scene[i, j, 0] - sample[2]) / SEARCH_STEP_M
    if np.isnan(off):
        return 0.0
    if abs(off) > 1:
        return -1.0 if off < 0 else -SOME  # what is higher may only be in the way
    apart, brightness = 0.0, 1.0
    for channel in range(3):
        apart += abs(scene[i, j, 1 + channel] - sample[3 + channel])
        brightness += max(scene[i, j, 1 + channel], sample[3 + channel])
    return -SOME if apart > SOME * brightness else 1 - off * off / 2


@njit(cache=True, nogil=True, error_model="numpy")
def _best_pose(
    samples: np.ndarray,
    scene: np.ndarray,
    around: np.ndarray,
    step_m: float,
    shifts: int,
    turn: float,
    turns: int,
) -> np.ndarray:
    best, most = around.copy(), -np.inf
    for k in range(-turns, turns + 1):
        yaw = around[2] + k * turn
        cos, sin = np.cos(yaw), np.sin(yaw)
        for i in range(-shifts, shifts + 1):
            for j in range(-shifts, shifts + 1):
                x, y, votes = around[0] + i * step_m, around[1] + j * step_m, 0.0
                for index in range(len(samples)):
                    votes += _vote(samples[index], scene, x, y, cos, sin)
                    if index > SPOT_CELLS and votes <= 0:
                        break
                votes -= TURN_COST * abs(yaw)
                if votes > most:
                    best[0], best[1], best[2], most = x, y, yaw, votes
    return best


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
def _normal_equations(
    target: np.ndarray,
    depth_m: np.ndarray,
    lens: tuple[float, float, float, float],
    pose: np.ndarray,
    box: tuple[int, int, int, int],
    stride: int,
    width_m: float,
    still: bool,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Point to surface, for x, y, yaw, rise (or depth scale), roll and pitch.

    Only the Hessian's lower triangle is filled.
    """
    fx, fy, cx, cy = lens
    hessian, gradient, row, points = np.zeros((6, 6)), np.zeros(6), np.zeros(6), 0
    for v in range(box[1], box[3], stride):
        for u in range(box[0], box[2], stride):
            d, a, b = depth_m[v, u], (u - cx) / fx, (v - cy) / fy
            x = d * (pose[0, 0] * a + pose[0, 1] * b + pose[0, 2]) + pose[0, 3]
            y = d * (pose[1, 0] * a + pose[1, 1] * b + pose[1, 2]) + pose[1, 3]
            z = d * (pose[2, 0] * a + pose[2, 1] * b + pose[2, 2]) + pose[2, 3]
            s, t = x / CELL_M + (len(target) - 1) / 2, y / CELL_M + (len(target) - 1) / 2
            if d <= 0 or min(s, t) < 0 or max(s, t) >= len(target) - 1:
                continue
            i, j = int(t), int(s)
            s, t = s - j, t - i
            off = z - (1 - t) * ((1 - s) * target[i, j, 0] + s * target[i, j + 1, 0])
            off -= t * ((1 - s) * target[i + 1, j, 0] + s * target[i + 1, j + 1, 0])
            if not abs(off) < width_m:
                continue
            gx, gy, bare = target[i, j, 1], target[i, j, 2], target[i, j, 3]
            rise = z - pose[2, 3] - gx * (x - pose[0, 3]) - gy * (y - pose[1, 3]) if still else 1.0
            # Only food says how a round dish is turned, and only bare cells how high it is.
            pull = bare if still else 1.0  # a falling level would pass for a shift
            row[0], row[1], row[2] = -gx * pull, -gy * pull, (1 - bare) * (gx * y - gy * x)
            row[3], row[4], row[5] = bare * rise, bare * (y + gy * z), bare * (-x - gx * z)
            weight = (1 - (off / width_m) ** 2) ** 2 / (1 + gx * gx + gy * gy)
            points += 1
            for m in range(6):
                gradient[m] += weight * row[m] * off
                for n in range(m + 1):
                    hessian[m, n] += weight * row[m] * row[n]
    return hessian, gradient, points
