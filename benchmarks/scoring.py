"""Time the metrics beside pycocoevalcap's, on real captions.

    MOCAPTION_DATA=DIR python benchmarks/scoring.py

DIR/cmu/captions.jsonl is a manifest. Each clip's first caption is scored against its others.
"""

import os
import timeit
from collections.abc import Sequence
from functools import partial

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from mocaption.datasets import read_dataset
from mocaption.evaluation import normalise, score_captions


def score_with_pycocoevalcap(references: Sequence[Sequence[str]], predictions: Sequence[str]) -> list[float]:
    truth = {clip: [normalise(text) for text in texts] for clip, texts in enumerate(references)}
    said = {clip: [normalise(text)] for clip, text in enumerate(predictions)}
    bleu, _ = Bleu(4).compute_score(truth, said, verbose=0)
    scores = bleu[0], bleu[3], Rouge().compute_score(truth, said)[0], Cider().compute_score(truth, said)[0]
    return [100 * score for score in scores]


def main() -> None:
    dataset = read_dataset(os.path.join(os.environ["MOCAPTION_DATA"], "cmu", "captions.jsonl"))
    captions = [clip.captions for clip in dataset.clips if len(clip.captions) > 1]
    print(f"load average {os.getloadavg()[0]:.1f}; best of 5")
    print("clips  mocaption  pycocoevalcap  ratio  difference")
    for chosen in (captions[:100], captions, captions * 5):
        corpus = [texts[1:] for texts in chosen], [texts[0] for texts in chosen]
        ours, theirs = partial(score_captions, *corpus), partial(score_with_pycocoevalcap, *corpus)
        difference = max(abs(a - b) for a, b in zip(ours().values(), theirs(), strict=True))
        fast, slow = (1000 * min(timeit.repeat(scorer, number=1, repeat=5)) for scorer in (ours, theirs))
        print(f"{len(chosen):5}  {fast:6.0f} ms  {slow:10.0f} ms  {slow / fast:5.1f}  {difference:10.0e}")


if __name__ == "__main__":
    main()
