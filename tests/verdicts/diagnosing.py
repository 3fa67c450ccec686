"""Gives the diagnosis of `clreduce run`, with drivers that stay warm from one case to the next."""

from clreduce.inputs.loading import load
from clreduce.reproduce.diagnosis import diagnose
from clreduce.reproduce.survey import Survey, visit_device


def diagnosed(input, runners, options):
    given = load(input, options)
    return diagnose(Survey(given, (visit_device(given, runners, options),)))
