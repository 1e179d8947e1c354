"""A collection of posts, from its table or folder to the tables and page of what it shows."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..files.atomic import replace_file
from ..files.errors import remark
from ..files.writing import write_table
from ..foods.encoder import require_extra
from ..foods.learned import LearnedModel
from ..foods.menu import Menu
from ..foods.namer import Namer
from ..foods.posts.collection import read_posts
from ..foods.posts.findings import Findings, Likes, Pair, Rank, Region, Tag, find
from ..foods.posts.tags import foods_named
from ..viz.pages.posts import posts_page
from .output import claim_folder

PAGE = "posts.html"
SHOWN_FAULTS = 10


def survey_posts(
    source: Path,
    out: Path,
    menu: Menu | None = None,
    model: LearnedModel | None = None,
    progress: Callable[[list[Path]], Iterable[Path]] = iter,
) -> Findings:
    claim_folder(out)
    posts, pictures = read_posts(source), {}
    if posts.photos:
        require_extra()
        from ..foods.posts.pictures import see_photos

        pictures, faults = see_photos(posts.photos, Namer(menu, model), progress)
        for fault in faults[:SHOWN_FAULTS]:  # only here: a file's name may be a person's
            remark(fault)
    findings = find(posts, foods_named(posts.tags, menu, model), pictures)

    for name, kind, rows in [
        ("regions", Region, findings.regions),
        ("foods", Rank, findings.ranks),
        ("pairs", Pair, findings.pairs),
        ("likes", Likes, findings.likes),
        ("tags", Tag, findings.tags),
    ]:
        write_table(out / f"{name}.csv", kind._fields, (row._asdict() for row in rows))
    counts = ({"what": what, "count": count} for what, count in findings.counts.items())
    write_table(out / "counts.csv", ["what", "count"], counts)
    replace_file(out / PAGE, posts_page(findings))
    return findings
