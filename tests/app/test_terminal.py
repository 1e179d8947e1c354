"""The closing lines say what the report says."""

import subprocess
import sys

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


def test_the_work_goes_on_when_its_output_is_no_longer_read():
    script = (
        "import sys; from mealscope.app.terminal import Terminal; sys.stdin.read();"
        "Terminal().say('a bite'); print('went on', file=sys.stderr)"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.close()
        process.stdin.close()
        assert process.stderr.read().strip() == b"went on"
