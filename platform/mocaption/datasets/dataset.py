"""Captioned clips, in splits."""

from dataclasses import dataclass, replace

from mocaption.datasets.clip import Clip
from mocaption.errors import MocaptionError
from mocaption.motion.readers.vectors import PublicSet
from mocaption.results import Failure

SPLITS = ("train", "val", "test")
PUBLISHED_REFERENCES = 3


@dataclass(frozen=True)
class Dataset:
    clips: list[Clip]  # each has captions, a split and a group
    unusable: list[Failure]  # rows that could not become clips
    has_mirrors: bool = False  # whether mirror images are among the clips already
    public_set: PublicSet | None = None  # whose layout the folder has

    def with_rough(self, other: "Dataset") -> "Dataset":
        """With another's training clips as rough ones, except those of a recording that is held out here."""
        held_out = {clip.group for clip in self.clips if clip.split != "train"}
        rough = [replace(clip, rough=True) for clip in other.clips if clip.split == "train"]
        leaks = [
            Failure(c.id, f"its recording, {c.group}, is held out") for c in rough if c.group in held_out
        ]
        clips = self.clips + [clip for clip in rough if clip.group not in held_out]
        return replace(self, clips=clips, unusable=self.unusable + other.unusable + leaks)

    def for_scoring(self, split: str) -> tuple[list[Clip], list[Failure]]:
        """The clips of a split that are scored, and those that are left out, with the reason.

        A manifest's are all scored. HumanML3D and KIT-ML follow their published protocol, which keeps a range
        of lengths and exactly three references; that takes reading the split's motions.
        """
        clips = [clip for clip in self.clips if clip.split == split]
        if self.public_set is None:
            return clips, []
        kept, left_out, lengths = [], [], self.public_set.scored_frames
        for clip in clips:
            try:
                (motion,) = clip.read().values()
            except MocaptionError as error:
                left_out.append(Failure(clip.id, str(error)))
                continue
            if len(motion) in lengths:
                kept.append(replace(clip, captions=_three(clip.captions), lemmas=_three(clip.lemmas)))
            else:
                reason = f"has {len(motion)} frames; the protocol keeps {lengths[0]} to {lengths[-1]}"
                left_out.append(Failure(clip.id, reason))
        return kept, left_out


def _three(references: tuple[str, ...]) -> tuple[str, ...]:
    return (references * PUBLISHED_REFERENCES)[:PUBLISHED_REFERENCES]
