"""Turns a case into a verdict: does it show the same failure, and is that the driver's fault?"""
