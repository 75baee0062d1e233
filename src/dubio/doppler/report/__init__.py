"""The emboli report."""

from dubio.doppler.report.page import write_report

__all__ = ["write_report"]
