"""Keeps Oclgrind's false alarms about images from counting.

Its check for uninitialised values reads past the end of its record of an image. So now and then it
takes what an image function returns for uninitialised, depending on what ran before.
"""

import re

from clreduce.case.model import Case
from clreduce.case.moves import with_options

_FUNCTIONS = re.compile(r"\b(?:read_image(?:f|i|ui)|get_image_\w+)\b")


def without_image_results(case: Case) -> Case | None:
    """The case in which each image function gives 1. None if it calls none."""
    texts = (file.text for program in case.programs for file in program.files)
    names = sorted({name for text in texts for name in _FUNCTIONS.findall(text)})
    macros = " ".join(f"-D{name}(...)=((__typeof__({name}(__VA_ARGS__)))1)" for name in names)
    return with_options(case, macros) if names else None
