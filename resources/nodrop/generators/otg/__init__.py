"""Testers that speak the Open Traffic Generator API."""

from nodrop.generators.otg.driver import Otg

__all__ = ["Otg"]
