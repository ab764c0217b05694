"""Python drops a Ctrl-C that lands in a finaliser or in a callback from C, and decoding is full of both."""

import _thread
import sys
from threading import Timer

_DELAY = 0.02  # seconds, in which to get out of the place that dropped it


def repeat_dropped_interrupts() -> None:
    report = sys.unraisablehook

    def hook(dropped: sys.UnraisableHookArgs) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            Timer(_DELAY, _thread.interrupt_main).start()
        else:
            report(dropped)

    sys.unraisablehook = hook
