"""Runs first in each process with a skewed clock, before any module can import the original time.time."""

from chaos import clock

clock.patch_clock()
