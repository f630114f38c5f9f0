import os
import signal

import pytest

needs_a_timer = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
needs_speed = pytest.mark.skipif("TCHMM_TALLY" in os.environ, reason="takes many seconds in an unoptimised build")


def assert_interrupted(long_call, n_signals=3):
    """Signals that wait for the call's end are handled as one, so only a kernel that looks for them meets several."""
    heard = []

    def interrupt(*_):
        heard.append(True)
        if len(heard) == n_signals:
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.005, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            long_call()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
