"""Which labels are wrong, from the labels and out-of-fold predictions."""

from dubio.audit.verdicts import Audit

__all__ = ["Audit"]
