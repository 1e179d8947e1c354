import pytest
from mealscope.analysis.bite_table import read_bite_table
from mealscope.files.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "t.csv").write_text(text)
        return read_bite_table(tmp_path / "t.csv")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "Behavior\tBehavior type\tStart (s)\tStop (s)\nbite\tPOINT\t9\t9\nchew\tPOINT\t10\t10\n"
        "sip\tPOINT\t12\t12\nbite\tPOINT\t20\t20\n",
        "Time,Behavior,Status\n9,bite,START\n11,bite,STOP\n20,bite,START\n21,bite,STOP\n",
        "time,event\n9,Bite\n10,chew\n20,bite\n",
        "time,code\n9,A1\n20,B2\n",
        "bite\t\t9.0\t10.0\trice\nbite\t\t20.0\t21.0\trice\n",
    ],
)
def test_only_bites_are_bites(read, text):
    assert [bite.time_s for bite in read(text).bites] == [9, 20]


@pytest.mark.parametrize(
    "text",
    [
        "time,cumulative_g\n30,8\n60,17\n90,29\n120,45\n",
        "Time,CumulativeGrams\n0.5,8\n1,17\n1.5,29\n2,45\n",
        "time,weight\nmin,g\n0.5,8\n1,9\n1.5,12\n2,16\nTotal,45\n",
        "time_ms,grams\n30000,8\n60000,9\n90000,12\n120000,16\n",
    ],
)
def test_a_table_that_says_its_units_is_read_in_them(read, text):
    found = [(bite.time_s, bite.amounts["g"].value) for bite in read(text).bites]
    assert found == [(30, 8), (60, 9), (90, 12), (120, 16)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,weight\n10,7\n20,15\n30,26\n40,33\n", "running total"),
        ("time,kcal\n10,9\n20,21\n30,21\n40,44\n", "running total"),
        ("time,weight\n10,90\n20,81\n30,70\n40,64\n", "scale's readings"),
        ("time\n0.5\n1\n1.5\n2.5\n3\n4\n", "may be minutes"),
        ("time,grams\n1,14\n2,12\n3,15\n", "may be minutes"),
        ("time,grams\n3000,9\n9500,7\n15000,8\n", "may be milliseconds"),
        ("time,behaviour\n1,chew\n2,chew\n", "Say which are bites"),
    ],
)
def test_what_may_mean_something_else_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_stray_full_stop_makes_no_second_food(read):
    assert len(read("time,food\n10,rice\n20,Rice.\n").foods) == 1


def test_sizes_that_are_left_out_are_said(read, caplog):
    meal = read("time,kind,grams\n10,bite,8\n12,chew,\n20,sip,30\n")
    assert meal.eaten("g").value == 8 and not caplog.text
    assert [note.split()[3] for note in meal.notes] == ["'sip'"]


def test_bites_that_do_grow_can_be_vouched_for(read):
    assert read("time,bite_g\n10,7\n20,15\n30,26\n40,33\n").eaten("g").value == 81


def test_a_column_that_is_not_read_is_named(read, caplog):
    read("time,grams,spat out,Notes\n10,7,yes,hot\n")
    assert "are not used: 'spat out'." in caplog.text


def test_a_column_with_no_heading_is_named(read, caplog):
    read("time,,grams,\n10,3,7,\n")
    assert "no heading, so they are not used: 2." in caplog.text
