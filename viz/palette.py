"""A food has the same colour in every picture."""

import colorsys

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
    """Further foods are darker and lighter in turn, with hues a golden angle apart."""
    if (further := food_id - len(FOOD_COLOURS)) <= 0:
        return FOOD_COLOURS[food_id - 1]
    shade = colorsys.hls_to_rgb(0.382 * (further + 1) % 1, (0.76, 0.3)[further % 2], 0.7)
    red, green, blue = (round(255 * each) for each in shade)
    return red, green, blue
