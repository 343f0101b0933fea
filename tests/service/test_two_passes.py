"""A model that writes its own query, whose two passes run in separate replicas."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cluster.rig import until
from mocaption.datasets.synthetic import perform
from mocaption.models.saving import save_model
from service.load import right_answers
from service.running import Service, words_and_times


def as_file(motion):
    content = io.BytesIO()
    np.save(content, motion.positions)
    return content.getvalue()


def test_the_answers_are_those_of_one_process_even_if_the_first_pass_s_replica_dies(bench, tmp_path):
    _, model, bank = bench.build("kit", "model.aligner=null")
    save_model(str(tmp_path / "model"), model, bank.entries, bank.vectors, {})
    uploads = {f"{action}.npy": as_file(perform(action)) for action in ("walk", "kick", "wave")}
    expected = list(right_answers(tmp_path / "model", tmp_path / "own", uploads).values())

    with Service("--model", tmp_path / "model", "--db", tmp_path / "db") as service:

        def answer(name):
            return words_and_times(service.post(name, uploads[name]).raise_for_status().json())

        with ThreadPoolExecutor(2 * len(uploads)) as clients:
            assert list(clients.map(answer, [*uploads] * 2)) == expected * 2

            (describer,), (captioner,) = (service.replicas()[stage] for stage in ("describe", "caption"))
            captioner.suspend()
            try:
                held = clients.submit(answer, "walk.npy")
                until(lambda: service.metric("stage_calls_in_hand")["caption"], 60)
                describer.kill()
            finally:
                captioner.resume()
            assert held.result() == expected[0]
