import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mocaption.errors import MocaptionError
from mocaption.jobs import claims
from mocaption.jobs.claims import claim
from mocaption.jobs.cluster import handling


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(claims, "RENEW_SECONDS", 0.05)


def test_a_second_writer_is_refused_until_the_first_is_done(tmp_path):
    refusal = pytest.raises(MocaptionError, match=f"being written by process {os.getpid()}")
    with claim(str(tmp_path)), refusal, claim(str(tmp_path)):
        pass
    with claim(str(tmp_path)) as file:
        assert list(map(str, tmp_path.iterdir())) == [file]
    assert not list(tmp_path.iterdir())


def test_of_writers_that_start_together_no_two_are_let_in(tmp_path):
    start, inside = threading.Barrier(4), threading.Lock()

    def write(_):
        start.wait()
        try:
            with claim(str(tmp_path)):
                assert inside.acquire(blocking=False)
                time.sleep(0.3)
                inside.release()
        except MocaptionError:
            return "refused"
        return "wrote"

    with ThreadPoolExecutor(4) as pool:
        assert "refused" in list(pool.map(write, range(4)))


def test_a_killed_writers_claim_expires(tmp_path):
    left = tmp_path / ".claim-0a"
    left.write_text("process 1 on another machine")
    os.utime(left, (0, time.time() - claims.EXPIRY_SECONDS + 0.3))
    with claim(str(tmp_path)):
        assert not left.exists()


def test_a_writer_that_lost_its_claim_stops_even_in_the_background(tmp_path):
    def write():
        with claim(str(tmp_path)) as file:
            for _ in range(500):
                if os.path.exists(file):  # a renewal under way may bring it back
                    os.remove(file)
                time.sleep(0.02)

    with handling(signal.SIG_IGN, signal.SIGINT), pytest.raises(MocaptionError, match="taken over"):
        write()
