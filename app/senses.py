"""How the camera is found and the table is watched: with depth, or with colour alone."""

from collections.abc import Sequence

from ..scene.dishes.profiles import Profile
from ..scene.findings import Finding
from ..scene.photos.scale import Scale
from ..scene.segment.masks import Segmenter
from ..scene.tabletop import Tabletop
from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame

Sensed = tuple[Frame, Fix | None, list[Finding]]


class WithDepth:
    def __init__(
        self, segmenter: Segmenter | None, profiles: Sequence[Profile], waits: bool
    ) -> None:
        self.slam = Slam()
        self.table = Tabletop(self.slam, segmenter, profiles, waits)

    def sense(self, frame: Frame, on_the_beat: bool) -> Sensed:
        """A camera that moves is followed in every frame, and the table only on the beat."""
        fix = self.slam.locate(frame)
        return frame, fix, self.table.observe(frame, fix) if fix and on_the_beat else []


class ByColour:
    def __init__(
        self, segmenter: Segmenter, profiles: Sequence[Profile], scale: Scale | None
    ) -> None:
        from ..intake.plain import guess_volume
        from ..scene.video.tabletop import PlainTabletop
        from ..slam.mono.system import MonoSlam

        self.slam = MonoSlam()
        self.table = PlainTabletop(segmenter, guess_volume, scale, profiles)

    def sense(self, frame: Frame, _on_the_beat: bool) -> Sensed:
        """The frame comes back with the depth of the dishes, which says what may be saved of it."""
        if (fix := self.slam.locate(frame)) is None:
            return frame, None, []
        findings = self.table.observe(frame, fix)
        self.slam.rescale(self.table.unit_m)
        return self.table.with_depth(frame, fix), fix, findings
