"""The Tendentious Noise-rectifying Framework, for slides with rough outlines."""

from dubio.methods.tnf.method import Tnf

__all__ = ["Tnf"]
