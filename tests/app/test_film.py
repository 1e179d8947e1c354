"""The review's film."""

from dataclasses import replace

import cv2
import numpy as np
from mealscope.app.film import Film, FilmWriter
from mealscope.intake.update import Update
from mealscope.stream.frame import Frame


def test_a_picture_is_stored_once_while_nothing_stirs_and_shown_all_the_time(tmp_path):
    writer, rng = FilmWriter(tmp_path), np.random.default_rng(0)
    for n in range(12):
        colour = rng.integers(95, 105, (96, 128, 3), np.uint8)
        colour[:40] += np.uint8(100 * (n >= 6))
        frame = replace(Frame.plain(n / 4, n / 4, colour), depth_m=np.ones((96, 128), np.float32))
        writer.add(Update(frame, None, None, (), [], []))
        writer.save()
    writer.close()
    film = Film.of(tmp_path)
    assert film.times_s == [n / 4 for n in range(12)] and len(set(film.places)) == 2
    tops = [
        cv2.imdecode(np.frombuffer(film.picture(n), np.uint8), 0)[:32].mean() for n in range(12)
    ]
    assert [top > 150 for top in tops] == [n >= 6 for n in range(12)]
