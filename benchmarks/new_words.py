"""How often a model writes a word that it first meets in the database.

For each validation clip in turn, an entry with a made-up word is added under the clip's own description.

MOCAPTION_DATA=DIR python benchmarks/new_words.py [MODEL]
"""

import os
import sys
import tempfile
from itertools import cycle

from mocaption import Captioner
from mocaption.database import Entry
from mocaption.datasets import read_dataset

WORD = "zorbles"
CAPTIONS = [f"a person {WORD}", f"a person does the {WORD}", f"a man plays {WORD} with his hands"]


def main(model: str | None = None) -> None:
    clips, _ = read_dataset(f"{os.environ['MOCAPTION_DATA']}/cmu/captions.jsonl").for_scoring("val")
    found = written = 0
    with tempfile.TemporaryDirectory() as database, Captioner.load(model, database) as captioner:
        for clip, caption in zip(clips, cycle(CAPTIONS)):
            (before,) = captioner.caption(clip, detail="summary")
            captioner.database.add([Entry(caption, before.low_level, "benchmark")])
            (after,) = captioner.caption(clip, detail="summary")
            captioner.database.remove(source="benchmark")
            found += after.retrieved[0].caption == caption
            written += WORD in after.caption
    print(f"of {len(clips)} clips, {found} retrieve the entry first, and {written} use its new word")


if __name__ == "__main__":
    main(*sys.argv[1:])
