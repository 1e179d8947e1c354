"""Latitude and longitude, as people write them and as cameras store them."""

import math
import re
import unicodedata
import warnings
from pathlib import Path

from PIL import ExifTags, Image

from ...files.row import MISSING

Position = tuple[float, float]  # in degrees north and east
NOWHERE, UNREADABLE = (math.nan, math.nan), (math.inf, math.inf)
NUMBER = r"(\d{1,3}(?:\.\d+)?)"
MINUTES = rf"{NUMBER} ?['′’] ?(?:{NUMBER} ?(?:[\"”]|′′))?"
ANGLE = re.compile(rf"([nsew+-]?) ?{NUMBER}(?: ?(?:°|o|deg) ?(?:{MINUTES})?)? ?([nsew]?)")


def read_position(latitude: str, longitude: str) -> Position:
    try:
        return float(latitude), float(longitude)
    except ValueError:
        if latitude.lower() in MISSING or longitude.lower() in MISSING:
            return NOWHERE
        return _degrees(latitude, "ns"), _degrees(longitude, "ew")


def read_pair(text: str) -> Position:
    """Such as "41.92, -87.66", with the latitude first."""
    if text.lower() in MISSING:
        return NOWHERE
    for mark in (";", ", ", ",", " "):
        if len(halves := text.strip("()[] ").split(mark)) == 2:
            return read_position(*map(str.strip, halves))
    return UNREADABLE


def photo_position(path: Path) -> Position:
    """From the EXIF of a photo that is known to open."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            gps = image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        if ExifTags.GPS.GPSLatitude not in gps:
            return NOWHERE
        north, east = (
            sum(float(part) / 60**at for at, part in enumerate(gps[tag]))
            for tag in (ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLongitude)
        )
        return (
            north * {"N": 1, "S": -1}[gps[ExifTags.GPS.GPSLatitudeRef]],
            east * {"E": 1, "W": -1}[gps[ExifTags.GPS.GPSLongitudeRef]],
        )
    except Exception:  # damaged EXIF fails in many ways, and costs the photo only its place
        return UNREADABLE


def _degrees(text: str, sides: str) -> float:
    """`sides` has the letter of the positive direction, then of the negative."""
    text = unicodedata.normalize("NFKC", text).lower()  # so ANGLE meets º as a letter o
    if not (angle := ANGLE.fullmatch(text.replace("−", "-").replace(",", "."))):
        return math.inf
    before, *parts, after = angle.groups("0")
    sign = {"": 1, "+": 1, "-": -1, sides[0]: 1, sides[1]: -1}.get(before + after)
    return sign * sum(float(part) / 60**at for at, part in enumerate(parts)) if sign else math.inf
