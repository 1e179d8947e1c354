"""The ledger in the viewer: its table, its curves and its bites.

A curve shows what was known at each moment, so a revision appears as a step. The bites and the
table follow the ledger.
"""

import itertools
import math
import re

import rerun as rr

from ...analysis.grams import contents
from ...files.words import counted
from ...foods.menu import Menu
from ...intake.events import Account, Event, Transfer, Volume, Withdrawn
from ...intake.ledger import Balance, Ledger, total, total_of
from ..palette import food_colour
from ..words import clock, describe, food_name
from .blueprint import TIMELINE

SAMPLE_PERIOD_S = 1.0  # between events the curves are flat, and only need drawing out
SPEED_WINDOW_S = 30.0  # several bites, so that one more does not double the speed
SHORTEST_WINDOW_S = 10.0  # while the meal is younger than the window
WHITE, GREY, AMBER = (235, 235, 235), (140, 145, 155), (255, 190, 70)
GREEN, RED = (60, 140, 100), (220, 80, 70)


class Charts:
    def __init__(self, stream: rr.RecordingStream, menu: Menu | None) -> None:
        self.ledger = Ledger()
        self._stream, self._menu = stream, menu
        self._balances: dict[int, Balance] = {}
        self._bite_entities: dict[int, str] = {}
        self._serial = itertools.count()
        self._findings: list[str] = []
        self._sampled_s = -math.inf
        states = rr.StateConfiguration(values=["tracking", "lost"], colors=[GREEN, RED])
        stream.log("tracking", states, static=True)
        stream.log("bites/zero", rr.SeriesLines(names="", colors=GREY), static=True)
        for entity, name, colour in (
            ("ml", "mL a minute", WHITE),
            ("bites", "bites a minute", AMBER),
        ):
            style = rr.SeriesLines(names=name, colors=colour, widths=2)
            stream.log(f"speed/{entity}", style, static=True)

    def track(self, state: str) -> None:
        self._stream.log("tracking", rr.StateChange(state=state))
        self._write_table()

    def advise(self, findings: list[str]) -> None:
        self._findings = findings
        self._write_table()

    def enter(self, events: list[Event], now_s: float) -> None:
        for event in events:
            if text := describe(event, self.ledger):
                colour = food_colour(event.food_id) if isinstance(event, Transfer) else GREY
                self._stream.log(
                    "events", rr.TextLog(f"{clock(event.time_s)}  {text}", color=colour)
                )
            self.ledger.enter(event)
        sized = [food_id for food_id, food in sorted(self.ledger.foods.items()) if food.sized]
        self._balances = {each: self.ledger.balance(each) for each in sized}
        self._write_table()
        self._sample(now_s)
        for event in events:
            if isinstance(event, Transfer | Withdrawn):
                self._place_bite(event)

    def advance(self, now_s: float) -> None:
        if now_s - self._sampled_s >= SAMPLE_PERIOD_S:
            self._sample(now_s)

    def _place_bite(self, event: Transfer | Withdrawn) -> None:
        """Nothing logged can be taken back, so each version of a bite is an entity to hide."""
        if outdated := self._bite_entities.pop(event.id, None):
            hidden = rr.SeriesPoints.from_fields(visible_series=[False])
            self._stream.log(outdated, hidden, static=True)
        if isinstance(event, Transfer) and event.target is Account.EATEN:
            entity = self._bite_entities[event.id] = f"bites/{event.id}/{next(self._serial)}"
            style = rr.SeriesPoints(
                colors=food_colour(event.food_id),
                names=food_name(self.ledger, event.food_id),
                markers="circle" if event.bite else "cross",
                marker_sizes=4,
            )
            self._stream.log(entity, style, static=True)
            self._stream.set_time(TIMELINE, duration=event.time_s)
            self._stream.log(entity, rr.Scalars(event.volume.ml))

    def _sample(self, now_s: float) -> None:
        self._sampled_s = now_s
        if not self._balances:
            return
        for food_id, balance in self._balances.items():
            name, colour = food_name(self.ledger, food_id), food_colour(food_id)
            self._plot(f"left/{food_id}", balance.left, name, colour)
            self._plot(f"eaten/{food_id}", balance.eaten, name, colour)
        self._plot("eaten/all", self._eaten(), "in all", WHITE)
        recent = [each for each in self.ledger.eaten if each.time_s > now_s - SPEED_WINDOW_S]
        first_s = min(food.time_s for food in self.ledger.foods.values())
        window_min = min(max(now_s - first_s, SHORTEST_WINDOW_S), SPEED_WINDOW_S) / 60
        self._stream.log("bites/zero", rr.Scalars(0))  # makes the plot start at no volume
        self._stream.log("speed/ml", rr.Scalars(sum(e.volume.ml for e in recent) / window_min))
        self._stream.log("speed/bites", rr.Scalars(sum(e.bite for e in recent) / window_min))

    def _plot(self, entity: str, volume: Volume, name: str, colour: tuple[int, int, int]) -> None:
        # The band is the root of the variance wide, so this draws the 95% interval.
        variance = (volume.high_ml - volume.ml) ** 2
        series = rr.Measurements(
            volume.ml,
            variances=variance,
            names=name,
            colors=colour,
            widths=2,
            interpolation_mode="StepAfter",
            aggregation_policy="Off",  # averaging would draw each step as two
        )
        self._stream.log(entity, series)

    def _eaten(self) -> Volume:
        """Not the sum of the foods' totals, whose errors are partly the same."""
        return total_of((1, each) for each in self.ledger.eaten)

    def _total(self, account: str) -> Volume:
        return total((1, getattr(each, account)) for each in self._balances.values())

    def _kcal(self, food_id: int) -> float | None:
        named = self.ledger.names.get(food_id)
        food = self._menu.find(named.name) if self._menu and named and named.name else None
        if not (food and named):
            return None
        kcal = contents(food, self._balances[food_id].eaten, named.solid).get("kcal")
        return kcal.value if kcal else None

    def _write_table(self) -> None:
        lines = [f"**Set-up:** {_plain(finding)}\n" for finding in self._findings]
        bites = self.ledger.bites
        count = counted(len(bites), "bite")
        if not self.ledger.foods:
            lines.append("No food has been seen yet.")
        elif not self._balances:
            lines.append(f"## {count}, with no sizes")
        else:
            lines.append(f"## {_spread(self._eaten(), 1)} mL eaten, {count}\n")
            header = ["food", "served", "eaten", "left", "bites", *(["kcal"] if self._menu else [])]
            rows = [header, [":--", *["--:"] * (len(header) - 1)]]
            for food_id, balance in self._balances.items():
                volumes = (balance.served, balance.eaten, balance.left)
                row = [_plain(food_name(self.ledger, food_id)), *map(_spread, volumes)]
                row.append(str(sum(bite.food_id == food_id for bite in bites)))
                if self._menu:
                    kcal = self._kcal(food_id)
                    row.append("" if kcal is None else f"{kcal:.0f}")
                rows.append(row)
            lines += [f"| {' | '.join(row)} |" for row in rows]
            others = [
                f"{account.replace('_', ' ')} {self._total(account).ml:z.1f}"
                for account in ("added", "in_hand", "discarded", "unexplained")
                if account == "unexplained" or self._total(account).ml
            ]
            lines.append(f"\n{', '.join(others).capitalize()} mL. ± is the 95% interval.")
        self._stream.log("ledger", rr.TextDocument("\n".join(lines), media_type="text/markdown"))


def _spread(volume: Volume, decimals: int = 0) -> str:
    return f"{volume.ml:z.{decimals}f} ± {volume.high_ml - volume.ml:.{decimals}f}"


def _plain(text: str) -> str:
    """Text that Markdown shows as it stands."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
