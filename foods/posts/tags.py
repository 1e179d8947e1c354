"""A post's tags, and the foods that they name."""

import re
import unicodedata
from pathlib import Path

from ..learned import LearnedModel
from ..menu import Menu, stem
from ..vocabulary import common_foods

HASHTAG = re.compile(r"#([^\s#@,;|.!?:/()'’]+)")
MENTION = re.compile(r"@([\w.]+)")
PARTING = re.compile("[,;|]")
MOSTLY_NOT_FOOD = {"date", "turkey"}  # as tags; a menu can still make foods of them


def split_tags(text: str, spaces_part: bool) -> list[str]:
    """The spellings in a list of tags. Some are empty."""
    text = text.replace("#", ",").replace(";", ",").replace("|", ",").replace("\n", ",")
    return text.replace(",", " ").split() if spaces_part else text.split(",")


def tag_of(spelling: str) -> str:
    """The same for "Ice cream" and "#icecream🍦". Vowel signs stay, for Thai and Hindi."""
    text = unicodedata.normalize("NFKC", spelling).casefold().strip()
    if text.isalnum():
        return text
    return "".join(c for c in text if unicodedata.category(c)[0] in "LMN" and c != "\ufe0f")


def common_tags() -> set[str]:
    """Those that everybody writes, and so name nobody."""
    return set(Path(__file__).with_name("common_tags.txt").read_text(encoding="utf-8").split())


def foods_named(tags: list[str], menu: Menu | None, model: LearnedModel | None) -> list[str]:
    """Each tag's food, or "", under the name that a picture of it would get."""
    forms = {_key(form): food for form, food in common_foods()}
    names = {form: food for form, food in forms.items() if form not in MOSTLY_NOT_FOOD}
    if menu or model:
        foods = menu.foods if menu else ()
        own = {_key(food.name): food.name for food in (model.foods if model else ())}
        own |= {_key(food.looks_like): food.name for food in foods if food.looks_like}
        own |= {_key(food.name): food.name for food in foods}
        names = {form: own[_key(food)] for form, food in names.items() if _key(food) in own} | own
    return [names.get(stem(tag), "") for tag in tags]


def _key(name: str) -> str:
    return stem(tag_of(name))
