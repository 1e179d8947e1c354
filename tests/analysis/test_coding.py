import pytest
from mealscope.analysis.coding import Choice, read_coded_bites
from mealscope.files.errors import InputError
from pympi import Eaf

EXPORTS = {
    "boris-7-tabular.tsv": (
        b"Observation id\tlunch\t\t\n\t\t\t\nTime offset (s)\t0.0\t\t\n\t\t\t\n"
        b"Time\tSubject\tBehavior\tStatus\n"
        b"1.500\tP1\tbite\tSTART\n2.000\tP1\tsip\tPOINT\n3.250\tP1\tbite\tSTOP\n9.000\tP1\tbite\tPOINT\n"
    ),
    "boris-8-tabular.csv": (
        b"Observation id,Time offset (s),Subject,Behavior,Behavior type,Time\n"
        b"a,0,P1,Bite,START,1.500\na,0,P1,Bite,STOP,3.250\na,0,P1,Bite,POINT,9.000\n"
    ),
    "boris-aggregated.csv": (
        b"Observation id;Subject;Behavior;Behavior type;Start (s);Stop (s);Duration (s)\n"
        b"a;P1;bite;STATE;1,500;3,250;1,750\na;P1;talk;STATE;2;8;6\na;P1;bite;POINT;9,000;9,000;NA\n"
    ),
    "observer.txt": (
        '"Time_Relative_hms";"Time_Relative_sf";"Duration_sf";"Behavior";"Modifier_1";"Event_Type"\r\n'
        '"00:00:01";"1.5";"1.75";"Bite";"Käse";"State start"\r\n'
        '"00:00:03";"3.25";"0";"Bite";"Käse";"State stop"\r\n'
        '"00:00:09";"9";"0";"Bite";"";"State point"\r\n'
    ).encode("utf-16-le"),
    "plain.csv": b"start_s,end_s\n9,\n1.5,3.25\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_bites(tmp_path, name):
    (tmp_path / name).write_bytes(EXPORTS[name])
    assert read_coded_bites(tmp_path / name, Choice()) == [(1.5, 3.25), (9, 9)]


@pytest.mark.parametrize(("tier", "value"), [("Bites", "rice"), ("actions", "bite")])
def test_in_elan_a_bite_is_a_tier_or_an_annotation(tmp_path, tier, value):
    eaf = Eaf()
    eaf.add_tier(tier)
    eaf.add_annotation(tier, 1500, 3250, value)
    eaf.add_annotation("default", 4000, 5000, "sip")
    eaf.to_file(str(path := tmp_path / "coded.eaf"))
    assert read_coded_bites(path, Choice()) == [(1.5, 3.25)]
    assert read_coded_bites(path, Choice(("sip",))) == [(4, 5)]


def test_the_user_is_asked_which_events_are_meant(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("time,subject,behavior\n1,Ann,fork\n2,Bo,fork\n3,Ann,sip\n4,Ann,spoon\n")
    with pytest.raises(InputError, match=r"'fork', 'sip', 'spoon'.*--behaviour"):
        read_coded_bites(path, Choice())
    with pytest.raises(InputError, match=r"'Ann', 'Bo'.*--subject"):
        read_coded_bites(path, Choice(("fork",)))
    assert read_coded_bites(path, Choice(("Fork", "spoon"), "ann")) == [(1, 1), (4, 4)]


def test_damaged_files_get_one_line(tmp_path):
    (tmp_path / "a.eaf").write_text("<ANNOTATION_DOCUMENT")
    (tmp_path / "a.csv").write_text("time,behavior,status\n1,bite,STOP\n")
    with pytest.raises(InputError, match="Save it again from ELAN"):
        read_coded_bites(tmp_path / "a.eaf", Choice())
    with pytest.raises(InputError, match=r"row 2.*no start"):
        read_coded_bites(tmp_path / "a.csv", Choice())


@pytest.mark.parametrize(
    "text",
    [
        "bite\t\t00:00:01.500\t1.5\t00:00:03.250\t3.25\t00:00:01.750\t1.75\trice\n"
        "sip\t\t00:00:05.000\t5.0\t00:00:06.000\t6.0\t00:00:01.000\t1.0\t\n",
        "acts\t01\t1500\t3250\t1750\tbite\nacts\t01\t5000\t6000\t1000\tsip\n",
        "bite\t00:00:01.500\t00:00:03.250\t\n",
        "Tier,Begin Time - hh:mm:ss.ms,Begin Time - msec,End Time - msec\n"
        "bite,0:00:01.5,1500,3250\n",
        "Time_Relative_hmsf;Behavior;Event_Type\n"
        "00:00:01.500;Bites;State start\n00:00:03.250;Bites;State stop\n",
        "start,end,what\n1.5,3.25,bite\n4,5,chew\n",
    ],
)
def test_exports_with_other_times_or_no_header(tmp_path, text):
    (path := tmp_path / "coded.txt").write_text(text)
    assert read_coded_bites(path, Choice()) == [(1.5, 3.25)]


def test_two_coders_logs_are_not_added_up(tmp_path):
    path = tmp_path / "coded.txt"
    path.write_text("Time_Relative_sf,Event_Log,Behavior\n3,A,Bite\n7,A,Bite\n3.2,B,Bite\n")
    with pytest.raises(InputError, match=r"'A', 'B'.*--log"):
        read_coded_bites(path, Choice())
    assert read_coded_bites(path, Choice(log="a")) == [(3, 3), (7, 7)]


def test_coded_times_in_milliseconds_are_caught(tmp_path):
    (path := tmp_path / "coded.csv").write_text("time,behavior\n3200,bite\n9800,bite\n")
    with pytest.raises(InputError, match="milliseconds"):
        read_coded_bites(path, Choice())
