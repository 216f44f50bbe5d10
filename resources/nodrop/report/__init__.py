"""HTML made from stored records alone."""

from nodrop.report.page import write_report

__all__ = ["write_report"]
