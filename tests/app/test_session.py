import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import mealscope
import pytest
from mealscope.app.output import claim_folder
from mealscope.files.errors import InputError

SAMPLE = Path(__file__).with_name("session-v1")


def test_the_stored_sample_opens():
    session = mealscope.load_session(str(SAMPLE))
    assert session.info.about.participant == "P01"
    assert session.info.settings["completion"] == "auto"
    assert session.ledger.balance(1).eaten.ml == 12.0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format_version": 1', '"format_version": 2', "Upgrade"), ("{", "", "damaged")],
)
def test_a_description_that_cannot_be_read_is_named(tmp_path, old, new, message):
    info = shutil.copytree(SAMPLE, tmp_path / "s") / "session.json"
    info.write_text(info.read_text().replace(old, new))
    with pytest.raises(mealscope.InputError, match=message):
        mealscope.load_session(info.parent)


def test_a_folder_that_is_no_session_is_refused(tmp_path):
    with pytest.raises(mealscope.InputError, match="no event log"):
        mealscope.load_session(tmp_path)


def test_only_a_new_or_empty_folder_is_claimed(tmp_path):
    assert claim_folder(tmp_path / "a" / "b").is_dir()
    assert claim_folder(tmp_path / "a" / "b").is_dir()
    (tmp_path / "file").touch()
    for taken in (tmp_path / "a", tmp_path / "file"):
        with pytest.raises(mealscope.InputError, match="already holds"):
            claim_folder(taken)
    with pytest.raises(mealscope.InputError, match="Cannot make"):
        claim_folder(tmp_path / "file" / "under")


def test_a_folder_that_is_claimed_and_still_empty_is_refused_to_others(tmp_path):
    with ThreadPoolExecutor(1) as other:
        with click.Context(click.Command("train")):
            assert claim_folder(tmp_path) == claim_folder(tmp_path)
            with pytest.raises(InputError, match="Another mealscope command"):
                other.submit(claim_folder, tmp_path).result()
        assert other.submit(claim_folder, tmp_path).result() == tmp_path
