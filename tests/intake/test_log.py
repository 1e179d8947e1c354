import errno
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.files.errors import InputError
from mealscope.intake import log
from mealscope.intake.events import Doubt, Marker
from mealscope.intake.ledger import Ledger
from mealscope.intake.log import LogWriter, read_log
from msgspec import structs

SAMPLE = Path(__file__).parents[1] / "app" / "session-v1" / "events.jsonl"
BYTES, EVENTS = SAMPLE.read_bytes(), read_log(SAMPLE)
fuzz = settings(deadline=None, derandomize=True, max_examples=300)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "events.jsonl"

    def read(content):
        path.write_bytes(content)
        return read_log(path)

    return read


def test_the_stored_sample_gives_its_ledger():
    ledger = Ledger.of(EVENTS)
    assert [bite.volume.ml for bite in ledger.bites] == [12.0]
    assert ledger.balance(2).left.ml == 42.0
    assert ledger.names[1].name == "purée"


def test_a_version_1_log_has_no_doubts_and_no_shared_errors():
    ledger = Ledger.of(EVENTS)
    assert b'"version":1' in BYTES and not ledger.doubts
    assert {(each.common_sd_ml, each.part_of) for each in ledger.transfers.values()} == {(0, 0)}


def test_doubts_and_shared_errors_survive(tmp_path):
    bite = structs.replace(Ledger.of(EVENTS).bites[0], common_sd_ml=0.4, part_of=2)
    events = [*EVENTS, bite, Doubt(9.0, "unseen 1", "Look.", 25.0, 3.0, 1)]
    with LogWriter(tmp_path / "log") as writer:
        writer.append(events)
    assert read_log(tmp_path / "log") == events


def test_what_is_written_is_the_stored_format(tmp_path):
    with LogWriter(tmp_path / "log") as writer:
        writer.append(EVENTS[:3])
        assert read_log(tmp_path / "log") == EVENTS[:3]
        writer.append(EVENTS[3:])
    assert (tmp_path / "log").read_bytes() == BYTES.replace(b'"version":1', b'"version":2')


def test_any_text_survives(tmp_path):
    markers = [Marker(1.0, 'a\nb\r\u2028"\\\x00é')]
    with LogWriter(tmp_path / "log") as writer:
        writer.append(markers)
    assert read_log(tmp_path / "log") == markers


def test_a_log_cut_anywhere_keeps_every_whole_event(read):
    for size in range(BYTES.index(b"\n"), len(BYTES)):
        whole = BYTES[: size + 1].count(b"\n") - 1
        assert read(BYTES[:size]) == EVENTS[:whole]


def test_zeros_after_a_power_cut_and_windows_line_ends_are_harmless(read):
    assert read(BYTES + bytes(4096)) == EVENTS
    assert read(BYTES.replace(b"\n", b"\r\n")) == EVENTS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"Withdrawn"', b'"Forgotten"', "Line 8"),
        (b'"frames":600', b'"frames":', "Line 14"),
        (b'"version":1', b'"version":3', "version 3.*Upgrade"),
        (b"mealscope-events", b"something-else", "not a mealscope event log"),
        (b'"time_s":4.0', b'"time_s":1e999', "Line 6"),
        (b'"id":1,"food_id":1', b'"id":1,"food_id":9', "Line 6.*food 9"),
    ],
)
def test_damage_is_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(BYTES.replace(old, new))


def test_a_huge_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(log, "LARGEST_MB", 0.001)
    with pytest.raises(InputError, match="over"):
        read(BYTES)


@fuzz
@given(
    st.integers(0, len(BYTES)), st.integers(0, 40), st.binary(max_size=20) | st.just(b"[" * 9999)
)
def test_any_damage_gives_a_ledger_or_one_line(read, at, length, noise):
    try:
        ledger = Ledger.of(read(BYTES[:at] + noise + BYTES[at + length :]))
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(ledger.balance(each.food_id) for each in ledger.transfers.values())


def test_a_write_cut_short_by_a_full_disk_is_finished_later(tmp_path):
    class FillingDisk:
        def __init__(self, file):
            self.file, self.room, self.fileno, self.close = file, 150, file.fileno, file.close

        def write(self, data):
            if not self.room:
                raise OSError(errno.ENOSPC, "No space left on device")
            written = self.file.write(data[: self.room])
            self.room -= written
            return written

    with LogWriter(tmp_path / "log") as writer:
        writer._file = disk = FillingDisk(writer._file)
        with pytest.raises(OSError):
            writer.append(EVENTS[:5])
        assert read_log(tmp_path / "log") == EVENTS[:1]
        disk.room = 10**6
        writer.append(EVENTS[5:])
    assert read_log(tmp_path / "log") == EVENTS
