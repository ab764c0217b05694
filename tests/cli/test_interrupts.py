import signal
import sys
import time

import pytest

from localmem.cli.interrupts import repeat_dropped_interrupts


def test_a_ctrl_c_inside_a_finaliser_still_arrives(monkeypatch):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    repeat_dropped_interrupts()
    try:
        with pytest.raises(KeyboardInterrupt):
            Interrupted()
            for _ in range(500):
                time.sleep(0.01)
    finally:
        signal.signal(signal.SIGINT, previous)
