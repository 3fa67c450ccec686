"""Gathers the public API for `clreduce/__init__.py`."""

from clreduce.driver.observation import Observation as Observation
from clreduce.errors import InputError as InputError
from clreduce.options import Options as Options
from clreduce.progress import Progress as Progress
from clreduce.progress import Watcher as Watcher
from clreduce.reduction.api import reduce as reduce
from clreduce.reduction.api import resume as resume
from clreduce.reduction.batching import batch as batch
from clreduce.reduction.catalogue import Bug as Bug
from clreduce.reduction.catalogue import Index as Index
from clreduce.reduction.result import Result as Result
from clreduce.reduction.running import Diagnosis as Diagnosis
from clreduce.reduction.running import run as run
from clreduce.reduction.verifying import verify as verify
from clreduce.report import Verdict as Verdict
