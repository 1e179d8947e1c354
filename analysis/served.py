"""A meal's names, held to the list of what was served."""

from collections.abc import Sequence
from dataclasses import replace

from ..foods.menu import name_key
from .meal import Food, Meal


def name_as_served(meal: Meal, served: Sequence[str]) -> Meal:
    """A name that the camera gave is dropped unless it was served. A person's stands."""
    if not served:
        return meal
    names, notes = {name_key(name): name for name in served}, list(meal.notes)

    def is_wrong(food: Food) -> bool:
        by_camera = food.balance and "renamed" not in food.corrected
        return bool(food.name and by_camera and name_key(food.name) not in names)

    foods = {n: replace(f, name="") if is_wrong(f) else f for n, f in meal.foods.items()}
    unnamed = [food for food in foods.values() if not food.name]
    taken = {name_key(food.name) for food in foods.values()}
    unseen = [name for folded, name in names.items() if folded not in taken]
    if len(unnamed) == len(unseen) == 1:
        food, name = unnamed.pop(), unseen.pop()
        foods[food.id] = replace(food, name=name)
        if len(foods) > 1 or meal.foods[food.id].name:
            notes.append(f"{food.label} is taken to be {name}, the only served food left.")
    for food in [each for each in unnamed if each.balance]:
        looks = meal.foods[food.id].name
        why = f"looks like {looks}, which was not served" if looks else "has no name"
        notes.append(f"{food.label} {why}. Name it.")
    if unseen and foods:
        notes.append(f"Served, but no food has the name: {', '.join(unseen)}.")
    return replace(meal, foods=foods, notes=notes)
