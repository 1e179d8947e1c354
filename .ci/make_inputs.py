"""Render, into this folder, a small input of each kind for check-wheel."""

from pathlib import Path

import av
from mealscope.sim.materials import Material
from mealscope.sim.meal import simulate
from mealscope.sim.photos import COIN, photograph, served
from mealscope.sim.shapes import ellipsoid
from mealscope.stream.tum import write_tum
from PIL import Image

write_tum(simulate("quick", seed=1, size=(320, 240), fps=10).frames(), Path("recording"))

with av.open("video.mp4", "w") as video:
    stream = video.add_stream("libx264", rate=10, options={"crf": "18"})
    stream.codec_context.width, stream.codec_context.height = 480, 360
    for frame in simulate("orbit", seed=1, size=(480, 360), fps=10).frames():
        video.mux(stream.encode(av.VideoFrame.from_ndarray(frame.colour, "rgb24")))
    video.mux(stream.encode())

potato = ellipsoid((0.045, 0.032, 0.026)), Material((196, 140, 60), (130, 80, 30), "specks")
for name, elevation_deg in ("top.jpg", 85), ("side.jpg", 15):
    Image.fromarray(photograph([*served([potato]), COIN], elevation_deg).colour).save(name)
