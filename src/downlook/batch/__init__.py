"""Many inputs in one job, on this machine or on a cluster."""

from downlook.batch.job import analyze_all

__all__ = ["analyze_all"]
