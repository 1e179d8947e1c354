"""What the terminal shows: a progress bar, a line for each event and a closing table."""

from collections.abc import Sequence
from contextlib import suppress

from rich import box, progress
from rich.console import Console
from rich.table import Table

from ..analysis.meal import Meal
from ..analysis.tables import ACCOUNTS
from ..files.words import counted
from ..intake.events import Event, Transfer, Volume
from ..intake.ledger import Ledger, total
from ..viz.words import amount, clock, describe, food_name

REFRESH_HZ = 4  # each redraw holds the interpreter for a millisecond or two

# Names and markers are users' text, so none of it may reach the terminal as a control code.
CONTROL_CODES = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Nobody reads on, as after `| head`. That must not end a meal."""
        with suppress(SystemExit):
            super().on_broken_pipe()


class Terminal:
    def __init__(self, total_frames: int | None = None, quiet: bool = False) -> None:
        self._console = _Console(markup=False, emoji=False, highlight=False, quiet=quiet)
        self._progress = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            refresh_per_second=REFRESH_HZ,
            transient=True,
            disable=quiet or not self._console.is_terminal,
        )
        self._task = self._progress.add_task("starting", total=total_frames)
        self._told = Ledger()  # what has been announced, so that a revision is told as one

    def advance(self, frames: int, time_s: float, tracked: bool) -> None:
        state = f"{clock(time_s):>6}  {'tracking' if tracked else 'lost':8}"
        self._progress.update(self._task, completed=frames, description=state)
        if not self._progress.live.is_started and not self._progress.disable:
            self._progress.start()

    def announce(self, events: list[Event]) -> None:
        for event in events:
            if text := describe(event, self._told):
                bite = isinstance(event, Transfer) and event.bite
                self.say(f"{clock(event.time_s):>6}  {text}", "" if bite else "dim")
            self._told.enter(event)

    def say(self, text: str, style: str = "") -> None:
        self._console.print(text.translate(CONTROL_CODES), style=style, soft_wrap=True)

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def tabulate(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """The last row is the total."""
        table = Table(box=box.SIMPLE, show_footer=True, collapse_padding=True)
        for index, (title, footer) in enumerate(zip(header, rows[-1], strict=True)):
            table.add_column(title, footer, justify="right" if index else "left", overflow="fold")
        for row in rows[:-1]:
            table.add_row(*(cell.translate(CONTROL_CODES) for cell in row))
        self._console.print(table)

    def summarise(self, ledger: Ledger) -> None:
        if not ledger.foods:
            return
        if not all(each.sized for each in ledger.foods.values()):
            bites, foods = counted(len(ledger.bites), "bite"), counted(len(ledger.foods), "food")
            self.say(f"{bites} of {foods}, with no sizes.", "bold")
            return
        balances = {food_id: ledger.balance(food_id) for food_id in sorted(ledger.foods)}
        accounts = [
            account
            for account in ACCOUNTS
            if account in ("served", "eaten", "left")
            or any(round(getattr(each, account).ml, 1) for each in balances.values())
        ]

        def row(name: str, food_ids: list[int]) -> list[str]:
            sums = (total((1, getattr(balances[i], each)) for i in food_ids) for each in accounts)
            bites = sum(bite.food_id in food_ids for bite in ledger.bites)
            return [name, str(bites), *(f"{volume.ml:z.1f}" for volume in sums)]

        rows = [row(food_name(ledger, food_id), [food_id]) for food_id in balances]
        header = ["food", "bites", *(f"{each.replace('_', ' ')} mL" for each in accounts)]
        self.tabulate(header, [*rows, row("in all", list(balances))])
        eaten = Meal.of(ledger).eaten("ml")  # as in the report: with shared errors and doubts
        if eaten and eaten.value:
            volume = Volume(eaten.value, eaten.low or 0.0, eaten.high or 0.0)
            self.say(f"Eaten, with its 95% interval: {amount(volume)}", "bold")
        else:
            self.say("Nothing was eaten.", "bold")
