import datetime
import errno
import os
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.files import spreadsheet
from mealscope.files.errors import InputError
from mealscope.files.grids import Limits
from mealscope.files.spreadsheet import read_table, stream_table
from mealscope.files.writing import write_table
from openpyxl import Workbook

COLUMNS = {"name": ["food"], "grams": ["weight"], "time_s": []}


def read(tmp_path, content, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, COLUMNS, [("grams", "time_s")], **options)


@pytest.mark.parametrize(
    "content",
    [
        "name,grams\nKäse,1.5\nrice,1200\n",
        "\ufeffFOOD;Weight\r\nKäse;1,5\r\nrice;1200\r\n",
        "Lunch, day 2\n\nname,grams,\n,,\nKäse, 1.5 g,\n\nrice,1200",
        'name,grams\rKäse,"1,5"\rrice,"1.200,0"\r',
        'name,grams\nKäse,1.5\nname,grams\nrice,"1,200.00"\n',
        "sep=;\nname;grams\nKa\u0308se;1,5\nrice;1\u202f200\n",
        "name\tgrams\nKäse\t1.5\nrice\t1.2E+03\n".encode("utf-16"),
        "name\tgrams\nKäse\t1.5\nrice\t1200\n".encode("utf-16-le"),
        "name;grams\nKäse;1,5\nrice;1200\n".encode("cp1252"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    found = [(row.text("name"), row.number("grams", "g")) for row in read(tmp_path, content)]
    assert found == [("Käse", 1.5), ("rice", 1200)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('name,grams\nrice,"1,234"\n', "row 2, column 'grams': 1,234 may be 1.234 or 1234"),
        ("title\nname;Weight\na;1,5\nb;1.234\n", "row 4, column 'Weight': 1.234 may be"),
        ("name,grams\nrice,1,5\n", "row 2, column 3"),
        ('grams,name\n1,rice\n2,"peas\n3,beans\n', "row 3: a quote is not closed"),
        ('grams;name\n1;"rice\n2;peas\n3;"beans\n', "row 2: a quote is not closed"),
        ('name,grams\n"rice,1', "row 2: a quote is not closed"),
        ("name,grams\nrice,lots\n", "row 2, column 'grams': 'lots' is not a number"),
        ("name,grams\nrice,1e999\n", "too large"),
        ("Grams,grams\n1,2\n", "mean the same"),
        ("name,mass\nrice,1\n", "no header with grams or time_s"),
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "not a table"),
        (b"PK\x03\x04 cut short", "not an xlsx"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        [row.number("grams") for row in read(tmp_path, content)]


def test_quotes_that_lose_no_row_are_let_through(tmp_path):
    rows = read(tmp_path, 'name;grams\n"two\nlines, or so";1\n"big" bite;2\n12" pizza;3\n')
    assert [row.number("grams") for row in rows] == [1, 2, 3]


def test_a_line_break_in_a_name_cannot_start_a_formula(tmp_path):
    write_table(path := tmp_path / "t.csv", ["name", "grams"], [{"name": "a\r=1+1", "grams": 1}])
    assert [row.text("name") for row in read_table(path, COLUMNS, ["name"])] == ["a\n=1+1"]


def test_a_full_disk_leaves_the_old_table(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left")

    write_table(path := tmp_path / "t.csv", ["grams"], [{"grams": 1}])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_table(path, ["grams"], [{"grams": 2}])
    assert [each.read_text() for each in tmp_path.iterdir()] == ["grams\n1\n"]


def test_a_workbook_that_is_damaged_inside_is_refused(tmp_path):
    Workbook().save(path := tmp_path / "table.xlsx")
    data, name = bytearray(path.read_bytes()), b"xl/workbook.xml"
    data[data.index(name) + len(name)] = 0xFF  # the first byte of its compressed stream
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, bytes(data))


def test_a_file_that_is_no_text_gets_our_line_alone(tmp_path, caplog):
    with pytest.raises(InputError, match="not a table"):
        read(tmp_path, bytes(range(1, 256)) * 9 + b"\0")
    assert not caplog.records


def test_three_decimals_are_decimals_where_the_table_shows_it(tmp_path):
    assert read(tmp_path, "name;grams\na;1,234\n")[0].number("grams") == 1.234
    assert read(tmp_path, "name;grams\na;1.234\nb;0.5\n")[0].number("grams") == 1.234
    assert read(tmp_path, "name;time_s\na;12.345\n")[0].seconds("time_s") == 12.345
    assert read(tmp_path, "grams\n1,5\n")[0].number("grams") == 1.5


def test_thousands_are_thousands_where_the_table_shows_it(tmp_path):
    assert read(tmp_path, "name;grams\na;1.480\nb;1.912,5\n")[0].number("grams") == 1480


def test_a_time_with_a_thousands_mark_is_not_taken_for_milliseconds(tmp_path):
    with pytest.raises(InputError, match="row 3"):
        read(tmp_path, "name;time_s\na;980\nb;1.117\n")[1].seconds("time_s")


def test_times_may_be_written_as_on_a_clock(tmp_path):
    rows = read(tmp_path, "time_s;name\n1:02,5\n01:00:03\nNA;x\n")
    assert [row.seconds("time_s") for row in rows] == [62.5, 3603, None]


def test_another_spelling_gives_way_to_the_columns_own_name(tmp_path):
    (row,) = read(tmp_path, "weight,grams\n70,12\n", others=True)
    assert (row.number("grams"), row.text("weight")) == (12, "70")


def test_a_workbook_keeps_numbers_times_and_text(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["Name", "Grams", "Time (s)"], ["=1+1", 1.234, datetime.time(0, 2)]):
        sheet.append(row)
    book.save(path := tmp_path / "table.xlsx")
    (row,) = read_table(path, COLUMNS, ["grams"])
    assert (row.text("name"), row.number("grams"), row.seconds("time_s")) == ("=1+1", 1.234, 120)
    assert row.line == 4
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="several sheets"):
        read_table(path, COLUMNS, ["grams"])


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "LIMITS", Limits(text_bytes=10))
    with pytest.raises(InputError, match="Split it"):
        read(tmp_path, "name,grams\nrice,1\n")


def test_a_streamed_table_has_limits_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "LIMITS", Limits(rows=2))
    (path := tmp_path / "t.csv").write_text("Title\nname;grams\na;0.5\n" + "b;1.250\n;\n" * 299)
    rows = stream_table(path, COLUMNS, ["grams"], Limits(rows=300))
    assert [row.number("grams") for row in rows] == [0.5] + [1.25] * 299
    with pytest.raises(InputError, match="over 299 rows"):
        list(stream_table(path, COLUMNS, ["grams"], Limits(rows=299)))
    with pytest.raises(InputError, match="over 100 rows"):  # before any row is handed on
        next(stream_table(path, COLUMNS, ["grams"], Limits(rows=100)))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text('aä=+-@<>,;" \n', min_size=1).map(str.strip), st.floats(-1e6, 1e6))
def test_what_is_written_reads_back_and_is_never_a_formula(tmp_path_factory, name, grams):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(path, ["name", "grams"], [{"name": name, "grams": grams}])
    (row,) = read_table(path, COLUMNS, ["name", "grams"])
    assert (row.text("name"), row.number("grams")) == (name, grams)
    assert not row.cells["name"].startswith(tuple("=+-@"))


@pytest.mark.parametrize(
    "content",
    [
        "name,Weight (kg),Time (min)\nrice,0.012,1.5\n",
        "name,weight_mg,TimeMs\nrice,12000,90000\n",
        "name,weight,time\n,[g],(ms)\nrice,12,90000\n",
        "name,grams,time_s\n-,g,s\nrice,12,90\nTotal,12,\nMean,12 g,90\n",
        "name,grams,time in minutes\nrice,12,1:30\n",
    ],
)
def test_units_are_taken_from_the_heading_or_the_row_under_it(tmp_path, content):
    (path := tmp_path / "t.csv").write_text(content)
    (row,) = read_table(path, COLUMNS | {"grams": ["weight", "g"], "time_s": ["time"]}, ["time_s"])
    assert (row.number("grams"), row.seconds("time_s")) == pytest.approx((12, 90))


def test_a_unit_that_contradicts_its_heading_is_refused(tmp_path):
    with pytest.raises(InputError, match="row 2, column 'time_s': it cannot be in min"):
        read(tmp_path, "name,time_s\n,min\nrice,2\n")


def test_a_row_with_words_of_its_own_is_no_total(tmp_path):
    assert len(read(tmp_path, "name,grams,file\nSum,5,01.bag\n")) == 1


@pytest.mark.parametrize("line", ["12.5,8\n", "12.5,8," + "a long remark " * 9 + "\n", ","])
def test_48_mb_are_refused_in_little_memory(tmp_path, line, monkeypatch):
    monkeypatch.setattr(
        spreadsheet, "LIMITS", Limits(rows=5000)
    )  # tracing every allocation is slow
    (path := tmp_path / "t.csv").write_text("time_s,grams,\n" + line * (48_000_000 // len(line)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"Split it|not a table"):
            read_table(path, COLUMNS, ["grams"])
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
        path.unlink()
