"""`mealscope foods`: name photos, draft a menu, learn new foods, survey posts."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ....files.errors import InputError
from ..options import PATH

if TYPE_CHECKING:
    from ....foods.menu import MenuFood
    from ....foods.usda import Entry

SHOWN_MATCHES = 6
SHOWN_TAGS = 40  # of those that cannot be learned; a table of hashtags has thousands


@click.group()
def foods() -> None:
    """Name foods, draft a menu, learn new foods, and see what is eaten where."""


@foods.command()
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@click.option("--model", type=PATH, metavar="DIR", help="A model from `mealscope foods learn`.")
@click.option("--menu", type=PATH, metavar="CSV", help="Choose among this menu's foods.")
def name(images: tuple[str, ...], model: Path | None, menu: Path | None) -> None:
    """Name the food in each photo, as CSV: file,name,score.

    With no menu or model, the names are from a built-in list of common foods. The name is empty
    where the food is unsure or none of those. MEALSCOPE_ENCODER may give a folder that holds the
    pretrained model, which is otherwise downloaded once (0.8 GB).
    """
    import csv

    from ....files.writing import FORMULA
    from ....foods.encoder import require_extra
    from ....foods.learned import load_model
    from ....foods.menu import read_menu
    from ....foods.namer import Namer

    require_extra()
    from ....foods.photos import read_photo

    namer = Namer(read_menu(menu) if menu else None, load_model(model) if model else None)
    output = click.open_file("-", "w", encoding="utf-8")
    table, unread = csv.writer(output, lineterminator="\n"), 0
    table.writerow(["file", "name", "score"])
    for image in images:
        texts, score = [click.format_filename(image), ""], None
        try:
            rgb = read_photo(Path(image))
        except InputError as error:
            click.echo(f"mealscope: {error}", err=True)
            unread += 1
        else:
            verdict = namer.name([rgb])
            texts[1], score = verdict.name, verdict.score
        table.writerow([*(f"'{t}" if t.startswith(FORMULA) else t for t in texts), score])
        output.flush()
    sys.exit(1 if unread else 0)


@foods.command()
@click.argument("usda", type=PATH, metavar="ABBREV.txt")
@click.argument("names", metavar="[FOOD]...", nargs=-1)
@click.option("--fill", type=PATH, metavar="CSV", help="A menu whose empty cells are to be filled.")
@click.option("--out", type=PATH, metavar="CSV", default="menu.csv", show_default=True)
@click.option("--ask/--no-ask", default=None, help="Confirm each match.  [default: at a terminal]")
def menu(
    usda: Path, names: tuple[str, ...], fill: Path | None, out: Path, ask: bool | None
) -> None:
    """Draft a menu from USDA's Standard Reference.

    A FOOD is a name, or NAME=WORDS to search for other words, or NAME=ID for one entry:

    \b
      mealscope foods menu ABBREV.txt peas "mashed potato" "Reis=white rice" chips=11403
    """
    from ....foods.menu import MOST_FOODS, Menu, MenuFood, filled, read_menu, write_menu
    from ....foods.usda import read_usda

    if out.exists():
        raise InputError(f"{out} already exists. Give --out a new file.")
    if out.suffix.lower() == ".xlsx":
        raise InputError("The draft is CSV, which any spreadsheet opens. Give --out a .csv file.")
    entries = read_usda(usda)
    wanted = (
        [(food, food.looks_like or food.name) for food in read_menu(fill).foods] if fill else []
    )
    for label, _, words in (each.partition("=") for each in names):
        if not label.strip() or Menu(tuple(food for food, _ in wanted)).find(label):
            raise InputError(f"The name {label!r} is empty or given twice. Name each food once.")
        food = MenuFood(label.strip(), looks_like="" if words.isdecimal() else words.strip())
        wanted.append((food, words.strip() or food.name))
    if not 0 < len(wanted) <= MOST_FOODS:
        raise InputError(f"Name 1 to {MOST_FOODS} foods after the USDA file, or give --fill.")
    ask = bool(sys.stdin.isatty() if ask is None else ask)
    drafted = [filled(food, _draft(food.name, words, entries, ask)) for food, words in wanted]
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_menu(Menu(tuple(drafted)), out)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Give another --out.") from error
    click.echo(f"\nWrote {out}." + ("" if ask else " Check each match: none is confirmed."))
    if lacking := [food.name for food in drafted if food.density_g_per_ml is None]:
        click.echo(f"No density, so no grams, for {', '.join(lacking)}: weigh a known volume.")


def _draft(label: str, words: str, entries: list["Entry"], ask: bool) -> "MenuFood":
    from dataclasses import replace

    from ....foods.menu import MenuFood
    from ....foods.usda import is_close, matches

    while True:
        found = matches(words, entries)[:SHOWN_MATCHES]
        best = int(bool(found) and is_close(found[0], words))
        click.secho(f"\n{label}" + ("" if best else ": no close match"), bold=True)
        for number, entry in enumerate(found, 1):
            mark = "*" if number == best else " "
            click.echo(f"{mark} {number}  {entry.id}  {entry.description}")
            click.echo(f"            {_figures(entry.as_food(words))}")
        answer = str(best)
        if ask:
            answer = click.prompt("Number, 0 for none, or other words", default=answer).strip()
        if answer == "0":
            return MenuFood(label)
        if answer in map(str, range(1, len(found) + 1)):
            food = found[int(answer) - 1].as_food(label if words.isdecimal() else words)
            confirmed = ask or words.isdecimal()
            return replace(food, source=food.source + ("" if confirmed else "; unconfirmed"))
        words = answer


def _figures(food: "MenuFood") -> str:
    from ....foods.menu import DENSITY_OF

    energy = "no energy" if food.kcal_per_100g is None else f"{food.kcal_per_100g:g} kcal/100 g"
    if food.density_g_per_ml is None:
        return f"{energy}, no density"
    density = f"{food.density_g_per_ml:.2f} +/- {food.density_sd_g_per_ml:.2f} g/mL"
    return f"{energy}, {density} for {DENSITY_OF[food.density_of]}"


@foods.command()
@click.argument("photos", type=PATH, required=False)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new folder for the model.")
@click.option("--review", type=PATH, metavar="CSV", help="Verdicts saved from the contact sheet.")
@click.option(
    "--session",
    "sessions",
    type=PATH,
    metavar="DIR",
    multiple=True,
    help="A past meal, whose foods with corrected names count as photos. May be repeated.",
)
def learn(photos: Path | None, out: Path, review: Path | None, sessions: tuple[Path, ...]) -> None:
    """Learn foods from photos, of which half may be wrongly tagged.

    PHOTOS holds a folder for each tag, or is a table with the columns file and hashtags.
    Writes the model, ranking.csv, tags.csv, and sheet.html for judging the doubtful photos.
    """
    from ....foods.encoder import Encoder, require_extra
    from ....foods.learn.tagged import read_tagged, with_confirmed, with_verdicts
    from ...output import claim_folder

    require_extra()
    from ....foods.learn.lesson import take_lesson

    if not photos and not sessions:
        raise InputError("There is nothing to learn from. Give PHOTOS, or --session.")
    corrected = [photo for session in sessions for photo in _corrected_photos(session)]
    tagged = with_confirmed(read_tagged(photos) if photos else [], corrected)
    if not tagged:
        raise InputError("No food in these sessions was renamed. Use `mealscope correct` first.")
    tagged = with_verdicts(tagged, review) if review else tagged
    claim_folder(out)
    lesson = take_lesson(tagged, Encoder(), _with_progress)
    lesson.save(out, _with_progress)

    shown = lesson.summary()[: sum(not tag.problem for tag in lesson.tags) + SHOWN_TAGS]
    width = max(len(row["tag"]) for row in [*shown, {"tag": "tag"}])
    click.echo(f"{'tag':{width}}  photos  kept  visualness")
    for row in shown:
        visualness = "" if row["visualness"] is None else f"{row['visualness']:.2f}"
        counts = f"{row['photos']:6}  {row['kept']:4}  {visualness:>10}"
        click.echo(f"{row['tag']:{width}}  {counts}  {row['note']}".rstrip())
    if not lesson.model.foods:
        raise InputError(
            f"No tag can be learned. Add photos, or keep some on {out / 'sheet.html'}."
        )
    click.echo(f"Use it with --model {out}. Judge the doubtful photos on {out / 'sheet.html'}.")


@foods.command()
@click.argument("table", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new folder for results.")
@click.option("--model", type=PATH, metavar="DIR", help="A model from `mealscope foods learn`.")
@click.option("--menu", type=PATH, metavar="CSV", help="Count only this menu's foods.")
def posts(table: Path, out: Path, model: Path | None, menu: Path | None) -> None:
    """See what is eaten where, and with what, in a collection of posts.

    TABLE has a row for each post: tags or a caption, and optionally photo, latitude, longitude,
    likes and user. It may also be a folder of photos, whose positions are read from EXIF.
    Writes tables and posts.html.
    """
    from ....foods.learned import load_model
    from ....foods.menu import read_menu
    from ....viz.pages.posts import account
    from ...posts import PAGE, survey_posts

    names = read_menu(menu) if menu else None, load_model(model) if model else None
    click.echo("\n".join(account(survey_posts(table, out, *names, _with_progress))))
    click.echo(f"Open {out / PAGE}.")


def _with_progress(photos: list[Path]) -> Iterable[Path]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    hidden = not console.is_terminal
    return track(photos, "Reading photos", console=console, transient=True, disable=hidden)


def _corrected_photos(folder: Path) -> list[tuple[str, Path]]:
    from ...naming import food_picture
    from ...results.analysis import corrected_names
    from ...session import load_session

    names = corrected_names(load_session(folder))
    photos = [(name, food_picture(folder, food_id)) for food_id, name in names.items() if name]
    if not all(path.exists() for _, path in photos):
        remedy = "Replay it with --name-foods to get them."
        click.echo(f"{folder} lacks pictures of some corrected foods. {remedy}", err=True)
    return [(name, path) for name, path in photos if path.exists()]
