import time
from email.utils import formatdate

import pytest

from mocaption.database import endpoint, llm_expander
from mocaption.errors import MocaptionError

KEY = "sk-not-a-real-key"


@pytest.fixture
def expander(web, monkeypatch):
    monkeypatch.setenv(endpoint.KEY_VARIABLE, KEY)
    monkeypatch.setattr(endpoint, "FIRST_PAUSE_SECONDS", 0.001)
    return llm_expander("some-model", f"{web.url}/v1/")


def test_each_caption_is_asked_once_ever(web, expander):
    web.answer = lambda request: request.completion(
        f'<think>Hm.</think>Here it is:\n- "legs {request.caption}"'
    )
    assert expander(["hop", "skip", "hop"]) == ["legs hop", "legs skip", "legs hop"]
    assert llm_expander("some-model", f"{web.url}/v1")(["skip"]) == ["legs skip"]
    assert [(each.path, each.headers["Authorization"]) for each in web.requests] == [
        ("/v1/chat/completions", f"Bearer {KEY}")
    ] * 2
    llm_expander("another-model", f"{web.url}/v1")(["skip"])
    assert len(web.requests) == 3


def test_a_failed_run_resumes_without_asking_again(web, expander):
    captions, answered = [str(n) for n in range(40)], []

    def answer(request):
        if request.caption == failing:
            return 400, {}, b"no"
        answered.append(request.caption)
        return request.completion(request.caption)

    web.answer, failing = answer, "20"
    with pytest.raises(MocaptionError, match="answered 400"):
        expander(captions)
    failing = None
    assert expander(captions) == captions
    assert sorted(answered) == sorted(captions)


def test_a_retry_waits_as_long_as_it_is_told(web, expander):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return (429, {"Retry-After": "0.3"}, b"") if len(times) == 1 else request.completion("legs hop")

    web.answer = answer
    assert expander(["hop"]) == ["legs hop"]
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("answer", "message", "attempts"),
    [
        (lambda _: (503, {}, f"bad header {KEY}".encode()), r"answered 503: 'bad header \*\*\*'", 6),
        (lambda _: (401, {}, KEY.encode()), "check MOCAPTION_LLM_API_KEY", 1),
        (lambda _: (307, {"Location": "/elsewhere"}, b""), "answered 307", 1),
        (lambda _: (200, {}, b"<html>"), "not a chat completion", 1),
        (lambda _: (429, {"Retry-After": formatdate(time.time() + 900)}, b""), "asks for a pause", 1),
    ],
)
def test_a_failure_is_explained_without_the_key(web, expander, answer, message, attempts):
    web.answer = answer
    with pytest.raises(MocaptionError, match=message) as failure:
        expander(["hop"])
    assert (KEY in str(failure.value), len(web.requests)) == (False, attempts)


def test_a_silent_server_times_out(web, expander, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 0.02)
    web.answer = lambda _: time.sleep(1)
    with pytest.raises(MocaptionError, match="timed out"):
        expander(["hop"])


def test_the_key_is_never_stored(web, expander, tmp_path):
    web.answer = lambda request: request.completion(request.headers["Authorization"])
    assert expander(["hop"]) == ["Bearer"]
    assert KEY.encode() not in (tmp_path / "home" / "expansions.sqlite").read_bytes()
    with pytest.raises(MocaptionError, match="no credentials") as failure:
        llm_expander("some-model", web.url.replace("//", f"//me:{KEY}@"))
    assert KEY not in str(failure.value)


def test_a_local_model_answers_the_same_alone_or_in_a_batch(bench, tmp_path, monkeypatch):
    from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel, set_seed

    monkeypatch.setattr("mocaption.database.local_llm.MAX_NEW_TOKENS", 6)
    with pytest.raises(MocaptionError, match="no chat template"):
        llm_expander(str(bench.folder / "gpt2"))(["hop"])
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(bench.folder / "gpt2")
    tokenizer.chat_template = "{% for message in messages %}\n{{ message.content }}{% endfor %}"
    sizes = {"vocab_size": len(tokenizer), "n_embd": 16, "n_layer": 1, "n_head": 2}
    model = GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, initializer_range=1.0))
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path / "chat")

    captions = ["hop", "a person walks forward and waves"]
    together = llm_expander(str(tmp_path / "chat"))(captions)
    monkeypatch.setenv("MOCAPTION_HOME", str(tmp_path / "no cache"))
    assert [llm_expander(str(tmp_path / "chat"))([caption])[0] for caption in captions] == together
    assert len(set(together)) == 2
