"""Building a generation: the first from a model's training entries, and later ones by reindexing."""

from collections.abc import Iterator
from dataclasses import replace

from mocaption.database.catalogue import BATCH, batches
from mocaption.database.embedding import checked, embedded_batches
from mocaption.database.entries import TRAINING, Entry
from mocaption.database.model import Model
from mocaption.database.store import Generation, Store
from mocaption.errors import MocaptionError

COPIED_AT_ONCE = 16_384


def seed(store: Store, model: Model) -> None:
    """Create the database unless it exists. Until it is whole, it doesn't."""
    if store.current() is None:
        store.publish(_with_training_entries(store, model, number=1), replacing=None)


def reindex(store: Store, model: Model) -> None:
    """Move a database to a model: its training entries, and the users' entries embedded anew.

    Searches carry on throughout. Writes wait only for the last copy, which takes what came in meanwhile.
    """
    old = store.current()
    if old is None:
        raise MocaptionError(f"{store.location}: there is no database here")
    new = _with_training_entries(store, model, old.number + 1)
    _copy_user_entries(store, model, old, new)
    sealed = replace(old, sealed=True)
    _publish(store, sealed, replacing=old)
    try:
        _copy_user_entries(store, model, sealed, new)
        _publish(store, new, replacing=sealed)
    except BaseException:
        store.publish(replace(old, sealed=False), replacing=sealed)
        raise


def _with_training_entries(store: Store, model: Model, number: int) -> Generation:
    generation = Generation(number, model.id, model.embedder.fingerprint, model.embedder.dimension)
    entries, vectors = model.seed()
    vectors = checked(vectors, len(entries), generation.dimension)
    store.prepare(generation)
    for rows in batches({entry.id: row for row, entry in enumerate(entries)}.values()):
        store.insert(generation, [entries[row] for row in rows], vectors[rows])
    return generation


def _copy_user_entries(store: Store, model: Model, old: Generation, new: Generation) -> None:
    for differences in batches(_differences(store, old, new), COPIED_AT_ONCE):
        # Had a rival published `new` by now, its fresh entries would look like stale copies.
        if store.current() != old:
            raise _overtaken(store)
        for ids in batches(copy.id for _, copy in differences if copy):
            store.delete(new, ids)
        missing = (wanted for wanted, _ in differences if wanted)
        for entries, vectors in embedded_batches(model.embedder, missing):
            store.insert(new, entries, vectors)


def _differences(
    store: Store, old: Generation, new: Generation
) -> Iterator[tuple[Entry | None, Entry | None]]:
    """Each user's entry that is not the same in both, as it is in each. Both come in order of id."""
    olds, news = _user_entries(store, old), _user_entries(store, new)
    wanted, copy = next(olds, None), next(news, None)
    while ids := [entry.id for entry in (wanted, copy) if entry]:
        pair = [entry if entry and entry.id == min(ids) else None for entry in (wanted, copy)]
        if pair[0] != pair[1]:
            yield pair[0], pair[1]
        wanted = next(olds, None) if pair[0] else wanted
        copy = next(news, None) if pair[1] else copy


def _user_entries(store: Store, generation: Generation) -> Iterator[Entry]:
    start: str | None = None
    while True:
        page, start = store.page(generation, start, BATCH)
        yield from (entry for entry in page if entry.source != TRAINING)
        if start is None:
            return


def _publish(store: Store, generation: Generation, replacing: Generation) -> None:
    if not store.publish(generation, replacing):
        raise _overtaken(store)


def _overtaken(store: Store) -> MocaptionError:
    return MocaptionError(f"{store.location}: another reindex is running, or has just finished")
