"""Depth that is too coarse to show a face, and still serves to find arms and to track the camera.

Both kinds are made from one number for each tile, so that no filter can bring the detail back.
They work in nearness, the inverse of depth, in which a plane is linear.
"""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..frame import Frame
from .blocks import Blocks, block_side_px

TILE_M = 0.04  # at least; a face is four of these wide, and a nose is less than one
STEP_M = 0.01  # of an arm's depth, so that the tiles of a head that moves do not add up to a face
ROOM_TILES_BLOCKS = (16, 8, 4)  # each serves from the range at which it is `TILE_M` wide
FILLED = 0.75  # of a tile; with less, its mean is not that of its middle
BEND_PER_M = 0.015  # in nearness, over three tiles: three times the noise, or 4 mm at half a metre


def blunt_depth(blocks: Blocks, seen: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """For the `drawn` blocks, the rough depth of the `seen` ones around them. 0 elsewhere."""
    if not seen.any():
        return np.zeros_like(blocks.depth_m)
    side = math.ceil(TILE_M / blocks.side_rad / blocks.depth_m[seen].min())
    side = min(side, max(seen.shape))
    nearness, share = (
        _spread(_tile_means(layer, side), side, seen.shape)
        for layer in (_nearness(blocks.depth_m * seen), seen.astype(np.float32))
    )
    depth_m = np.divide(share, nearness, out=np.zeros_like(share), where=drawn & (nearness > 0))
    return np.rint(depth_m / STEP_M) * np.float32(STEP_M)


def flat_nearness(frame: Frame) -> np.ndarray:
    """In blocks: walls, floor and whatever else is flat over three tiles. NaN elsewhere."""
    side_px = block_side_px(frame.pinhole)
    rows, columns = (
        (np.arange(0, n, side_px) + side_px // 2).clip(max=n - 1) for n in frame.depth_m.shape
    )
    middles_m = frame.depth_m[rows].take(columns, axis=1)
    nearness, known = _nearness(middles_m), (middles_m > 0).astype(np.float32)
    flats = np.full(nearness.shape, np.nan, np.float32)
    for side in ROOM_TILES_BLOCKS:
        share = _tile_means(known, side)
        tiles = _tile_means(nearness, side) / np.where(share >= FILLED, share, np.nan)
        tiles[tiles > side * side_px / frame.pinhole.fx / TILE_M] = np.nan
        around = sliding_window_view(np.pad(tiles, 1, constant_values=np.nan), (3, 3))
        bends = around + around[..., ::-1, ::-1] - 2 * tiles[..., None, None]
        flat = (np.abs(bends) < BEND_PER_M).all(axis=(2, 3))
        flat = flat.repeat(side, 0).repeat(side, 1)[: len(known), : known.shape[1]]
        np.copyto(flats, _spread(tiles, side, flats.shape), where=flat)
    return flats


def _nearness(depth_m: np.ndarray) -> np.ndarray:
    return np.divide(1, depth_m, out=np.zeros(depth_m.shape, np.float32), where=depth_m > 0)


def _tile_means(layer: np.ndarray, side: int) -> np.ndarray:
    rows, columns = layer.shape
    whole = cv2.copyMakeBorder(layer, 0, -rows % side, 0, -columns % side, cv2.BORDER_CONSTANT)
    size = whole.shape[1] // side, whole.shape[0] // side
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA)


def _spread(tiles: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(tiles, None, fx=side, fy=side)[: shape[0], : shape[1]]
