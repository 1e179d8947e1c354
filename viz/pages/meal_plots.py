"""The figures in a meal's report."""

from typing import Any

import numpy as np

from ...analysis import curves
from ...analysis.dictionary import SYMBOL
from ...analysis.meal import Meal, Portion
from ...analysis.measures import curve_columns, totals_at_bites
from ...analysis.summary import Summary
from ...analysis.tables import bite_size
from ..palette import food_colour
from .page import FAINT, GREY, INK, WARNING, Figure, figure, legend_entry, literal, titled, wrapped

MINUTES_FROM_S = 180  # a shorter meal reads better in seconds
BITES_A_BAR, MOST_BARS = 3, 14
LANE_PX, LINE_PX, RATINGS_PX = 34, 17, 130
RATING_SHADES = (INK, "#7b4fb0", "#a07850")  # of no food
DASHES = ("solid", "dash", "dot", "dashdot")


class MealPlots:
    def __init__(self, summary: Summary) -> None:
        self.meal, self.figures = summary.meal, summary.figures
        self.observed = summary.observed
        self.unit = next((unit for unit in ("g", "ml") if self.meal.knows(unit)), "")
        self.symbol = SYMBOL.get(self.unit, "")
        last_s = max((each.time_s for each in self.meal.portions), default=1.0)
        self.end_s = max(
            self.figures.get("recorded_s", 0.0),
            last_s + (self.figures["interval_mean_s"] or 0.0) / 2,
        )
        # A table may count from midnight.
        first_s = min((each.time_s for each in self.meal.portions), default=0.0)
        self.start_s = min(0.0, first_s) if first_s < last_s / 2 or self._recorded else first_s
        self.tick_s = 60 if self.end_s - self.start_s > MINUTES_FROM_S else 1

    def all(self) -> dict[str, Figure]:
        """Those that this meal has the data for."""
        plots = {"timeline": self.timeline()} if self.meal.foods else {}
        if self.unit and self.meal.portions:
            plots["cumulative"] = self.cumulative()
        if self.figures["duration_s"]:
            plots["speed"] = self.speed()
        if any(self.unit in bite.amounts for bite in self.meal.bites):
            plots["sizes"] = self.sizes()
        if self.unit and self.figures[f"quadratic_a_{self.unit}"] is not None:
            plots["curves"] = self.curves()
        if self.figures["switches"]:
            plots["sequence"] = self.sequence()
        return plots

    def timeline(self) -> Figure:
        portions, coded = self.meal.portions, self.observed.coding
        events = {"Chews": coded.chews_s, "Swallows": coded.swallows_s, "Sips": coded.sips_s}
        events = {name: times_s for name, times_s in events.items() if times_s}
        names = [*(wrapped(food.label) for food in self.meal.foods.values()), *events]
        heights_px = np.array([max(LANE_PX, LINE_PX * (name.count("<br>") + 1)) for name in names])
        lanes_px, middles = int(heights_px.sum()), (heights_px.cumsum() - heights_px / 2).tolist()
        lanes = dict(zip([*self.meal.foods, *events], middles, strict=True))

        sizes = np.abs([self._size(each) or 0.0 for each in portions])
        largest = max(sizes, default=0.0)
        dots = self._dots(portions, [lanes[each.food_id] for each in portions])
        dots["marker"]["size"] = (5 + 13 * np.sqrt(sizes / largest)).tolist() if largest else 10
        traces = [dots, *self._marks(portions)]
        for name, times_s in events.items():
            tick = {"symbol": "line-ns", "size": 12, "line": {"color": GREY, "width": 1}}
            ticks = {"x": [t / self.tick_s for t in times_s], "y": [lanes[name]] * len(times_s)}
            traces.append(
                ticks | {"mode": "markers", "marker": tick, "showlegend": False, "hoverinfo": "x"}
            )
        y = titled(
            "Food or event" if events else "Food", fixedrange=True, range=[lanes_px, -LINE_PX]
        )
        y |= {"tickvals": middles, "ticktext": [f"{name} " for name in names]}
        markers = [
            {"x": each["time_s"] / self.tick_s, "y": 0, "yanchor": "bottom", "xanchor": "left"}
            | {"text": "▾ " + literal(each["text"]), "showarrow": False, "xshift": -5, "yshift": -4}
            for each in self.figures.get("markers", [])
        ]
        more: dict[str, Any] = {"annotations": markers}
        if not (ratings := self._ratings()):
            return self._over_time(traces, y, 110 + lanes_px, **more)
        share = lanes_px / (lanes_px + RATINGS_PX)
        y["domain"] = [0, share - 0.04]
        above = titled("Rating", domain=[share + 0.02, 1], gridcolor=FAINT, rangemode="tozero")
        height = 110 + lanes_px + RATINGS_PX
        return self._over_time(traces + ratings, y, height, yaxis2=above, **more)

    def cumulative(self) -> Figure:
        foods = self.meal.foods.values()
        traces = self._steps(self.meal, "All", (29, 39, 51)) if len(foods) > 1 else []
        for food in foods:
            traces += self._steps(self.meal.of_food(food.id), food.label, food_colour(food.id))
        y = titled(f"Eaten ({self.symbol})", rangemode="tozero")
        if any("fill" in each for each in traces):
            band = {"symbol": "square", "size": 12, "color": "#b8c0c9"}
            traces.append(legend_entry("95% interval", marker=band))
        return self._over_time(traces, y, 340)

    def speed(self) -> Figure:
        bites = self.meal.bites
        # Half an interval at each end, so that the outer bars hold no more than their share.
        half_s = self.figures["duration_s"] / (len(bites) - 1) / 2
        count = min(max(len(bites) // BITES_A_BAR, 1), MOST_BARS)
        edges_s = np.linspace(bites[0].time_s - half_s, bites[-1].time_s + half_s, count + 1)
        width_s = float(edges_s[1] - edges_s[0])
        x = ((edges_s[:-1] + width_s / 2) / self.tick_s).tolist()

        def per_minute(portions: list[Portion], sizes: list[float]) -> list[float]:
            sums = np.histogram([each.time_s for each in portions], edges_s, weights=sizes)[0]
            return (60 * sums / width_s).round(2).tolist()

        traces = []
        for food in self.meal.foods.values() if self.unit else ():
            own = self.meal.of_food(food.id).portions
            y = per_minute(own, [self._size(each) or 0.0 for each in own])
            bar = {"type": "bar", "x": x, "y": y, "width": 0.92 * width_s / self.tick_s}
            traces.append(bar | {"name": wrapped(food.label), "marker": {"color": colour(food.id)}})
        rate = {"x": x, "y": per_minute(bites, [1.0] * len(bites)), "name": "Bites a minute"}
        rate |= {"mode": "lines+markers", "line": {"color": INK, "width": 1.5}}
        rate_axis = titled("Bites a minute", rangemode="tozero")
        if not self.unit:
            return self._over_time([rate], rate_axis)
        rate_axis |= {"overlaying": "y", "side": "right", "showgrid": False, "automargin": True}
        rate_axis |= {"tickmode": "auto", "zeroline": False}
        y = titled(f"{self.symbol} a minute")
        traces.append(rate | {"yaxis": "y2"})
        return self._over_time(traces, y, barmode="stack", yaxis2=rate_axis)

    def sizes(self) -> Figure:
        sized = [(bite, size) for bite in self.meal.bites if (size := bite_size(bite, self.unit))]
        dots = self._dots([bite for bite, _ in sized], [size.value for _, size in sized])
        dots["error_y"] = {
            "array": [size.high and size.high - size.value for _, size in sized],
            "arrayminus": [None if s.low is None else s.value - s.low for _, s in sized],
            "color": "#b8c0c9",
            "thickness": 1,
            "width": 0,
        }
        foods = [self.meal.foods[n] for n in sorted({bite.food_id for bite, _ in sized})]
        traces = [dots, *(legend_entry(f.label, marker={"color": colour(f.id)}) for f in foods)]
        traces += self._marks([bite for bite, _ in sized], plain=False)
        if (slope := self.figures[f"bite_trend_{self.unit}_per_min"]) is not None:
            single = np.array([(b.time_s, size.value) for b, size in sized if not b.shared])
            (mean_s, mean), ends_s = single.mean(0), single[[0, -1], 0]
            traces.append(self._line(ends_s, mean + slope * (ends_s - mean_s) / 60, "Trend", INK))
        return self._over_time(traces, titled(f"Bite size ({self.symbol})", rangemode="tozero"))

    def curves(self) -> Figure:
        points = totals_at_bites(self.meal, self.unit)
        dots = self._dots([each for each, _ in points], [total for _, total in points])
        traces = [
            dots | {"marker": {"color": "#aab3bd", "size": 6}, "name": "Bites", "showlegend": True}
        ]
        times_s = np.linspace(self.figures["curve_start_s"], self.figures["last_bite_s"], 80)
        for name, curve, shade in [
            ("quadratic", curves.quadratic, "#0072b2"),
            ("logistic", curves.logistic, "#d55e00"),
        ]:
            parameters = [self.figures[each] for each in curve_columns(self.unit)[name][:3]]
            if None not in parameters:
                fitted = curve((times_s - times_s[0]) / 60, *parameters)
                traces.append(self._line(times_s, fitted, name.capitalize(), shade))
        y = titled(f"Eaten ({self.symbol})", rangemode="tozero")
        return self._over_time(traces, y)

    def sequence(self) -> Figure:
        traces = []
        for food in self.meal.foods.values():
            x = [n for n, each in enumerate(self.figures["sequence"], 1) if each == food.id]
            bar = {"type": "bar", "x": x, "y": [1] * len(x), "width": 0.9, "hoverinfo": "x+name"}
            traces.append(bar | {"name": wrapped(food.label), "marker": {"color": colour(food.id)}})
        y = {"visible": False, "fixedrange": True}
        x_axis = titled("Bite", dtick=1) if len(self.meal.bites) < 20 else titled("Bite")
        return figure(traces, x_axis, y, 130, barmode="overlay")

    @property
    def _recorded(self) -> bool:
        return "recorded_s" in self.figures

    def _size(self, portion: Portion) -> float | None:
        return portion.amounts[self.unit].value if self.unit in portion.amounts else None

    def _over_time(self, traces: list[Figure], y: Figure, height: int = 280, **more: Any) -> Figure:
        margin_s = 0.02 * (self.end_s - self.start_s) or 1.0
        span = [(self.start_s - margin_s) / self.tick_s, (self.end_s + margin_s) / self.tick_s]
        x = titled(f"Time ({'min' if self.tick_s == 60 else 's'})", range=span)
        gaps = [
            {"x0": gap["start_s"] / self.tick_s, "x1": gap["end_s"] / self.tick_s, "y0": 0, "y1": 1}
            | {"yref": "paper", "fillcolor": FAINT, "line": {"width": 0}, "layer": "below"}
            for gap in self.figures.get("gaps", [])
            if not gap["food_id"]
        ]
        if gaps:
            grey = {"symbol": "square", "size": 12, "color": FAINT}
            traces = [*traces, legend_entry("Not seen", marker=grey)]
        return figure(traces, x, y, height, shapes=gaps, **more)

    def _ratings(self) -> list[Figure]:
        """One from long before or after the meal is drawn at the edge, as an arrow."""
        points: dict[str, list[tuple[float, float]]] = {}
        for each in self.observed.ratings:
            edge_s = self.start_s if each.moment == "before" else self.end_s
            time_s = edge_s if each.time_s is None else each.time_s
            points.setdefault(each.scale, []).append((time_s, each.value))
        traces = []
        for number, (scale, own) in enumerate(points.items()):
            times_s, values = np.array(sorted(own)).T
            shade = RATING_SHADES[number % len(RATING_SHADES)]
            before, after = times_s < self.start_s, times_s > self.end_s
            symbols = np.select([before, after], ["triangle-left", "triangle-right"], "circle")
            trace = self._line(
                times_s.clip(self.start_s, self.end_s), values, wrapped(scale), shade
            )
            trace["line"]["dash"] = DASHES[number % len(DASHES)]
            trace |= {"mode": "lines+markers", "marker": {"size": 8, "color": shade}, "yaxis": "y2"}
            arrows: Figure = {"mode": "markers", "showlegend": False}
            arrows["marker"] = {"symbol": symbols.tolist(), "size": 8, "color": shade}
            within = [None if out else y for out, y in zip(before | after, trace["y"], strict=True)]
            traces += [trace | {"y": within}, trace | arrows]
        return traces

    def _marks(self, portions: list[Portion], plain: bool = True) -> list[Figure]:
        """The legend of the dots' shapes."""
        ring = {"color": WARNING, "width": 2.5}
        marks = {
            "Bite": (plain, {}),
            "Size not measured": (any(map(self._is_hollow, portions)), {"symbol": "circle-open"}),
            "Flagged": (any(each.doubt for each in portions), {"line": ring}),
            "Not split into bites": (
                not all(each.bite or each.part_of for each in portions),
                {"symbol": "diamond"},
            ),
        }
        return [
            legend_entry(name, marker={"color": GREY, "size": 9} | style)
            for name, (shown, style) in marks.items()
            if shown
        ]

    def _is_hollow(self, portion: Portion) -> bool:
        return portion.shared or (bool(self.unit) and self._size(portion) is None)

    def _dots(self, portions: list[Portion], y: list[float]) -> Figure:
        def symbol(each: Portion) -> str:
            return (
                "circle" if each.bite or each.part_of else "diamond"
            ) + "-open" * self._is_hollow(each)

        def words(each: Portion) -> str:
            size = self._size(each)
            amount = "no size" if size is None else f"{size:.1f} {self.symbol}"
            lines = [self.meal.foods[each.food_id].label, f"{amount} at {each.time_s:.1f} s"]
            return "<br>".join(literal(line) for line in [*lines, each.doubt] if line)

        rings = {
            "color": [WARNING if each.doubt else "white" for each in portions],
            "width": [
                2.5 if each.doubt else 1.5 if "open" in symbol(each) else 0.6 for each in portions
            ],
        }
        return {
            "x": [each.time_s / self.tick_s for each in portions],
            "y": y,
            "mode": "markers",
            "showlegend": False,
            "hovertext": [words(each) for each in portions],
            "hoverinfo": "text",
            "marker": {
                "color": [colour(each.food_id) for each in portions],
                "symbol": [symbol(each) for each in portions],
                "size": 8,
                "opacity": 0.9,
                "line": rings,
            },
        }

    def _line(self, times_s: np.ndarray, y: np.ndarray, name: str, shade: str) -> Figure:
        x, line = (times_s / self.tick_s).tolist(), {"color": shade, "width": 1.8}
        return {"x": x, "y": y.tolist(), "mode": "lines", "name": name, "line": line}

    def _steps(self, meal: Meal, name: str, rgb: tuple[int, int, int]) -> list[Figure]:
        """A cumulative curve over its band."""
        totals = list(meal.cumulative(self.unit))
        times_s = [self.start_s, *(portion.time_s for portion, _ in totals), self.end_s]

        def trace(bound: str, **style: object) -> Figure:
            y = [0.0, *(getattr(total, bound) for _, total in totals)]
            x = [each / self.tick_s for each in times_s]
            return {"x": x, "y": [*y, y[-1]], "mode": "lines", "legendgroup": name, **style}

        line = {"shape": "hv", "color": f"rgb{rgb}", "width": 2}
        curve = trace("value", name=wrapped(name), line=line)
        if any(total.low is None for _, total in totals):
            return [curve]
        edge = {"line": line | {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
        band = {"fill": "tonexty", "fillcolor": f"rgba{(*rgb, 0.2)}"}
        return [trace("low", **edge), trace("high", **edge, **band), curve]


def colour(food_id: int) -> str:
    return f"rgb{food_colour(food_id)}"
