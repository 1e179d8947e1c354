"""The worked example, with each meal's truth in place of the minutes that measuring it takes."""

import runpy
from pathlib import Path

import pytest
from mealscope.app.session import EVENTS, About, start_session
from mealscope.app.study import run as study
from mealscope.app.study.meal import process
from mealscope.intake.events import Account, Ended, Served, Transfer, Volume
from mealscope.intake.log import LogWriter


def write_truth(meal, session):
    session.mkdir(parents=True)
    start_session(session, About(simulated=True))
    bites = [
        Transfer(
            float(b.start_s),
            n,
            1,
            1,
            Account.DISH,
            Account.EATEN,
            Volume.around(float(b.volume_ml), 1),
            True,
        )
        for n, b in enumerate(meal.truth.bites, 1)
    ]
    served = Served(0.0, 1, 1, (0, 0, 0), Volume.around(150.0, 5))
    with LogWriter(session / EVENTS) as log:
        log.append([served, *bites, Ended(float(meal.duration_s), len(meal), len(meal))])


def test_the_example_gives_back_its_effect(tmp_path, monkeypatch, capsys):
    main = runpy.run_path(str(Path(__file__).parents[2] / "examples/texture.py"))["main"]
    monkeypatch.setitem(main.__globals__, "measure", write_truth)
    monkeypatch.setattr(
        study, "_measure", lambda rows, plan, *_: [(e, *process([e], plan)) for e in rows]
    )
    put_in, found = main(tmp_path)
    assert found.value == pytest.approx(put_in, abs=0.05)
    assert found.high < 0
    assert "12 meals of 6 participants (soft: 6; hard: 6)" in capsys.readouterr().out
    assert "Mean cumulative intake" in (tmp_path / "results/study.html").read_text("utf-8")
