"""Clients that keep a service busy, and judge every answer."""

import random
import secrets
import threading
import time
from collections import Counter
from dataclasses import asdict, replace

from cluster.rig import until
from mocaption import Captioner, ReadOptions
from mocaption.motion.readers import read_upload
from service.running import words_and_times

BAD_SHARE = 0.05
ENTRY_SHARE = 0.03
UNLIKE_ANY_MOTION = "the invoice is due on the first of the month"


def right_answers(model, db, uploads):
    """What the model says of each upload in this process."""
    motions = [read_upload(name, content, ReadOptions(fps=20))[0] for name, content in uploads.items()]
    with Captioner.load(model, db) as captioner:
        results = captioner.caption(motions)
    return {
        name: words_and_times(asdict(replace(r, id=name))) for name, r in zip(uploads, results, strict=True)
    }


class Load:
    """`answers` holds each model's right answers. A verdict is a model's name, or what else happened."""

    def __init__(self, service, uploads, answers, clients):
        self.verdicts, self.wrong, self.seconds, self.acknowledged = Counter(), [], [], set()
        self._service, self._uploads, self._answers = service, uploads, answers
        self._source, self._stop, self._lock = secrets.token_hex(4), threading.Event(), threading.Lock()
        self._threads = [threading.Thread(target=self._client, args=(seed,)) for seed in range(clients)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for(self, condition, seconds=120):
        """Fails at the first wrong answer."""
        until(lambda: self.wrong or condition(), seconds)
        assert not self.wrong, self.wrong[0]

    def lost(self):
        return self.acknowledged - {entry["caption"] for entry in self._service.entries(self._source)}

    def _client(self, seed):
        chance = random.Random(seed)
        while not self._stop.is_set():
            draw, name = chance.random(), chance.choice(list(self._uploads))
            try:
                if draw < BAD_SHARE:
                    verdict = self._send_bad(name, chance)
                else:
                    verdict = self._add() if draw > 1 - ENTRY_SHARE else self._caption(name)
            except Exception as error:
                self.wrong.append(repr(error))
                verdict = "wrong"
            with self._lock:
                self.verdicts[verdict] += 1

    def _caption(self, name):
        response = self._service.post(name, self._uploads[name])
        if response.status_code != 200:
            return self._retryable(response)
        self.seconds.append(response.elapsed.total_seconds())
        answer = words_and_times(response.json())
        agreeing = [model for model, answers in self._answers.items() if answers[name] == answer]
        assert agreeing, answer
        return agreeing[0]

    def _send_bad(self, name, chance):
        content = chance.choice([b"", self._uploads[name][:100], chance.randbytes(5000)])
        response = self._service.post(name, content)
        if response.status_code != 422:
            return self._retryable(response)
        assert response.json()["error"].startswith(name)
        return "refused"

    def _add(self):
        caption = f"entry {secrets.token_hex(8)}"
        entry = {"caption": caption, "low_level": UNLIKE_ANY_MOTION, "source": self._source}
        response = self._service.http.post("/v1/entries", json={"entries": [entry]})
        if response.status_code != 200:
            return self._retryable(response)
        self.acknowledged.add(caption)
        return "added"

    def _retryable(self, response):
        assert (response.status_code, "error" in response.json()) == (503, True), response.text
        time.sleep(int(response.headers["Retry-After"]))
        return "retryable"
