"""The closing lines say what the report says."""

from mealscope.app.terminal import Terminal
from mealscope.intake.events import Account, Doubt, Served, Transfer, Volume
from mealscope.intake.ledger import Ledger


def test_the_total_holds_the_errors_that_foods_share_and_the_doubts(capsys):
    events = [Doubt(9.0, "gap", "Some may have gone unseen.", more_ml=5.0)]
    for n in (1, 2):
        bite = Volume.around(20, 1)
        events += [
            Served(0.0, n, 1, (0, 0, 0), Volume.around(100, 3)),
            Transfer(n, n, n, 1, Account.DISH, Account.EATEN, bite, common_sd_ml=1.0),
        ]
    Terminal().summarise(Ledger.of(events))
    assert "40.0 mL (36.1 to 48.9)" in capsys.readouterr().out
