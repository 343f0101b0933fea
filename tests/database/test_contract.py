"""What holds for every backend: Edge, and the server's client in its local mode."""

import pickle
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from qdrant_client import QdrantClient

from database.hashing import LONG_AGO, HashingModel, captions, entry
from mocaption.database import (
    TRAINING,
    AddReport,
    CaptionDatabase,
    Draft,
    Entry,
    ImportReport,
    Match,
    add_captions,
    catalogue,
    generations,
    open_store,
)
from mocaption.database.generations import seed
from mocaption.database.ranking import rank
from mocaption.database.server import ServerStore
from mocaption.errors import MocaptionError

pytestmark = pytest.mark.filterwarnings("ignore:Local mode performs exact", "ignore:Payload indexes")


class Proxy:
    """Passes everything through pickle, as a call to another process does. `after` runs behind each call."""

    def __init__(self, store):
        self._store, self.location = store, store.location
        self.after = lambda method, *arguments: None

    def __getattr__(self, method):
        def call(*arguments, **keywords):
            arguments, keywords = pickle.loads(pickle.dumps((arguments, keywords)))
            result = getattr(self._store, method)(*arguments, **keywords)
            self.after(method, *arguments)
            return pickle.loads(pickle.dumps(result))

        return call


@pytest.fixture(params=["edge", "client"])
def store(request, tmp_path):
    if request.param == "edge":
        store = open_store(str(tmp_path / "db"))
    else:
        store = ServerStore(QdrantClient(":memory:"), "captions", "the server")
    yield store
    store.close()


@pytest.fixture
def database(store):
    model = HashingModel()
    seed(store, model)
    return CaptionDatabase(Proxy(store), model.embedder)


def test_an_added_entry_is_found_at_once(database):
    kick = entry("a kick", "left leg snaps out")
    assert database.add([kick]) == AddReport(added=1, duplicates=0)
    [[best, second]] = database.search(["left leg snaps out"], 2)
    assert best == Match(kick, 1.0)
    assert second.score < 0.9


def test_adding_twice_changes_nothing(database):
    first = entry("a kick")
    assert database.add([first, entry("a  kick ", source="copy")]) == AddReport(1, 1)
    assert database.add([entry("a kick", source="again")]) == AddReport(0, 1)
    assert list(database.entries("mine")) == [first]
    assert database.stats().sources == {"mine": 1, TRAINING: 2}
    assert database.embedder.embedded == [first.low_level]


def test_many_entries_are_paged_and_each_text_is_embedded_once_a_batch(database):
    entries = [entry(f"caption {number}", f"text {number % 3}") for number in range(1100)]
    assert database.add(entries).added == 1100
    assert len(database.embedder.embedded) <= 5
    assert list(database.entries("mine")) == sorted(entries, key=lambda each: each.id)
    assert database.remove(source="mine") == 1100


def test_a_listing_goes_page_by_page_through_one_source(database):
    database.add(entry(f"move {n}", source="even" if n % 2 == 0 else "odd") for n in range(10))
    first = database.page("even", limit=3)
    database.remove(ids=[first.entries[0].id])
    second = database.page("even", first.cursor, limit=3)
    assert sorted(each.caption for each in first.entries + second.entries) == [f"move {n}" for n in "02468"]
    assert second.cursor is None
    with pytest.raises(MocaptionError, match="not an entry's id"):
        database.page(cursor="next")


def test_a_bare_caption_is_expanded_once_whatever_would_come_out_again(database):
    drafts = [Draft("a kick"), Draft("a  kick"), Draft("first walks"), Draft("a bow", "trunk bends")]
    first = add_captions(database, None, drafts, lambda texts: ["a leg swings"] * len(texts))
    again = add_captions(
        database, None, [*drafts, Draft("a bow")], lambda texts: ["a leg lifts"] * len(texts)
    )
    assert (first, again) == (ImportReport(added=3, duplicates=1), ImportReport(duplicates=5))


def test_removal_by_source_and_by_id(database):
    entries = [entry("kick"), entry("hop"), entry("bow", source="other")]
    database.add(entries)
    assert database.remove(ids=[entries[0].id.upper(), entry("never added").id]) == 1
    assert database.remove(source="other") == 1
    assert {match.entry.caption for match in database.search(["limbs"], 9)[0]} == {
        "hop",
        "first walks",
        "first waves",
    }
    with pytest.raises(MocaptionError, match="not an entry's id"):
        database.remove(ids=["kick"])


def test_a_tie_that_runs_past_the_first_fetch_goes_to_the_newest(database):
    tied = [Entry(f"caption {n}", "same text", "mine", LONG_AGO + timedelta(days=n // 2)) for n in range(600)]
    database.add(tied)
    [matches] = database.search(["same text"], 2)
    assert [match.entry for match in matches] == sorted(tied[-2:], key=lambda each: each.id)


def test_one_caption_does_not_crowd_out_the_rest(database):
    database.add([entry("Kick" if n % 2 else "kick", f"leg out out out {n}") for n in range(100)])
    [matches] = database.search(["leg out out out"], 3)
    assert sorted(match.entry.caption.lower() for match in matches) == ["first walks", "first waves", "kick"]


TEXTS = st.lists(st.sampled_from(["arm", "leg", "up"]), min_size=1, max_size=2).map(" ".join)
ROWS = st.tuples(st.integers(0, 40), TEXTS, st.integers(0, 2))


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(ROWS, min_size=60, max_size=90), queries=st.lists(TEXTS, max_size=4), k=st.integers(1, 9)
)
def test_search_equals_ranking_everything_alone_or_in_a_batch(database, rows, queries, k):
    database.remove(source="mine")
    database.add(Entry(f"move {n}", text, "mine", LONG_AGO + timedelta(days)) for n, text, days in rows)
    entries, embed = list(database.entries()), database.embedder.embed
    vectors = embed([each.low_level for each in entries]).astype(np.float64)
    expected = [rank(map(Match, entries, (vectors @ embed([query])[0]).tolist()))[:k] for query in queries]
    assert database.search(queries, k) == expected == [database.search([query], k)[0] for query in queries]


def test_another_encoder_is_refused(database):
    other = CaptionDatabase(database.store, HashingModel("second").embedder)
    with pytest.raises(MocaptionError, match="mocaption db reindex"):
        other.search(["legs"], 1)
    with pytest.raises(MocaptionError, match="mocaption db reindex"):
        other.add([entry("kick")])


def test_bad_entries_and_bad_vectors_are_never_stored(database):
    with pytest.raises(MocaptionError, match="caption has 1,001 characters; the limit is 1,000"):
        database.add([entry("kick"), entry("x" * 1001)])
    database.embedder.embed = lambda texts: np.full((len(texts), 32), np.nan, np.float32)
    with pytest.raises(MocaptionError, match="unit length"):
        database.add([entry("kick")])
    assert captions(database, "mine") == []


def test_an_interrupted_seeding_leaves_no_database_and_can_be_repeated(store):
    def interrupt(method, *_):
        if method == "insert":
            raise KeyboardInterrupt

    proxy, model = Proxy(store), HashingModel()
    proxy.after = interrupt
    with pytest.raises(KeyboardInterrupt):
        seed(proxy, model)
    assert store.current() is None
    seed(store, model)
    assert captions(CaptionDatabase(store, model.embedder)) == ["first walks", "first waves"]


def test_reindex_replaces_training_entries_and_keeps_the_users(database):
    mine = [entry("kick"), replace(HashingModel().training[0], source="mine")]
    database.add(mine)
    old = database.store.current()
    database.reindex(HashingModel("second", dimension=16))
    assert set(database.entries("mine")) == set(mine)
    assert captions(database, TRAINING) == ["second walks", "second waves"]
    assert database.search(["limbs kick"], 1) == [[Match(mine[0], 1.0)]]
    with pytest.raises(MocaptionError):
        database.store.page(old, None, 1)


def test_a_reindex_copies_more_than_it_holds_at_once(database, monkeypatch):
    monkeypatch.setattr(generations, "BATCH", 3)
    monkeypatch.setattr(generations, "COPIED_AT_ONCE", 4)
    database.add(entry(f"move {n}") for n in range(20))
    before = list(database.entries("mine"))
    database.reindex(HashingModel("second"))
    assert list(database.entries("mine")) == before


def test_changes_made_during_a_reindex_are_kept(database):
    doomed, second = entry("doomed"), HashingModel("second")
    database.add([doomed])

    def carry_on_with_the_first_model():
        second.embedder.before_embedding = lambda: None
        database.add([entry("late")])
        database.remove(ids=[doomed.id])
        assert database.search(["limbs late"], 1)[0][0].entry.caption == "late"

    second.embedder.before_embedding = carry_on_with_the_first_model
    CaptionDatabase(database.store, second.embedder).reindex(second)
    assert captions(database, "mine") == ["late"]


def test_a_search_that_a_reindex_overtakes_moves_to_the_new_generation(database, store):
    def reindex_once(*_):
        database.store.after = lambda *_: None
        CaptionDatabase(store, database.embedder).reindex(HashingModel())

    database.store.after = reindex_once
    assert database.search(["legs step forward"], 1)[0][0].entry.caption == "first walks"
    assert store.current().number == 2


def test_a_reindex_that_fails_at_the_end_leaves_the_old_database_writable(database):
    def interrupt_once_sealed(method, generation=None, *_):
        if method == "page" and generation.sealed:
            raise KeyboardInterrupt

    database.store.after = interrupt_once_sealed
    with pytest.raises(KeyboardInterrupt):
        database.reindex(HashingModel("second"))
    assert database.add([entry("kick")]).added == 1
    assert captions(database) == ["first walks", "first waves", "kick"]


def test_a_write_that_a_seal_overtakes_is_not_acknowledged(database, store, monkeypatch):
    def seal_behind_the_write(method, generation=None, *_):
        if method == "insert":
            store.publish(replace(generation, sealed=True), generation)

    monkeypatch.setattr(catalogue, "SEAL_WAIT_SECONDS", 0.1)
    database.store.after = seal_behind_the_write
    with pytest.raises(MocaptionError, match="run `mocaption db reindex` again"):
        database.add([entry("kick")])
    assert database.search(["legs step forward"], 1)[0][0].entry.caption == "first walks"

    database.store.after = lambda *_: None
    database.reindex(HashingModel())
    assert database.add([entry("hop")]).added == 1


def test_the_slower_of_two_reindexes_gives_way(database, store):
    database.add([entry("kick")])
    second, third = HashingModel("second"), HashingModel("third")
    second.embedder.before_embedding = lambda: CaptionDatabase(store, third.embedder).reindex(third)
    with pytest.raises(MocaptionError, match="another reindex"):
        database.reindex(second)
    assert captions(database) == ["kick", "third walks", "third waves"]
