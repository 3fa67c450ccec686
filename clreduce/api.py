"""The public names, for type checkers. `clreduce/__init__.py` imports each on first use."""

from clreduce.campaign.command import batch as batch
from clreduce.campaign.index import Bug as Bug
from clreduce.campaign.index import Index as Index
from clreduce.commands.reduce import reduce as reduce
from clreduce.commands.resume import resume as resume
from clreduce.commands.run import run as run
from clreduce.commands.verify import verify as verify
from clreduce.commands.workaround import workaround as workaround
from clreduce.driver.observation import Observation as Observation
from clreduce.errors import InputError as InputError
from clreduce.options import Options as Options
from clreduce.progress import Progress as Progress
from clreduce.progress import Watcher as Watcher
from clreduce.report.findings import Verdict as Verdict
from clreduce.reproduce.diagnosis import Diagnosis as Diagnosis
from clreduce.result import Result as Result
from clreduce.workarounds.outcome import Workaround as Workaround
from clreduce.workarounds.outcome import Workarounds as Workarounds
