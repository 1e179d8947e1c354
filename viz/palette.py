"""A food has the same colour in every picture."""

# After Okabe and Ito: distinct to colour-blind readers, on white and on black.
FOOD_COLOURS = (
    (230, 159, 0),
    (0, 158, 115),
    (204, 121, 167),
    (86, 180, 233),
    (213, 94, 0),
    (200, 190, 40),
    (0, 114, 178),
    (150, 150, 150),
)


def food_colour(food_id: int) -> tuple[int, int, int]:
    return FOOD_COLOURS[(food_id - 1) % len(FOOD_COLOURS)]
