"""What users are told of their input: a refusal, or a remark."""

import logging
from functools import cache


class InputError(Exception):
    """Something the user can mend. The message is one line: the cause, then the remedy."""


@cache  # a command may read one table several times
def remark(line: str) -> None:
    logging.getLogger(__name__).warning(line)
