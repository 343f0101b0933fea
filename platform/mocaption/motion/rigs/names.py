"""What joints' names say about them. The vocabulary is in aliases.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files

from mocaption.motion.rigs.rig import SIDES, JointMap, Rig

ALIASES = tomllib.loads((files(__package__) / "aliases.toml").read_text())
_SIDE_OF = {word: side for side, words in ALIASES["sides"].items() for word in words}
_FINGER_OF = {word: finger for finger, words in ALIASES["fingers"].items() for word in words}
_PARTS = {word for group in ("paired", "central") for words in ALIASES[group].values() for word in words}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d{1,9}")


@dataclass(frozen=True)
class Name:
    side: str | None
    words: tuple[str, ...]  # without the side, numbers and filler
    numbers: tuple[str, ...]

    @cached_property
    def is_helper(self) -> bool:
        return any(word in ALIASES["helpers"] for word in self.phrases)

    @cached_property
    def is_animal(self) -> bool:
        return any(word in ALIASES["animal"] for word in self.phrases)

    @cached_property
    def phrases(self) -> list[str]:
        return [*self.words, *map("".join, zip(self.words, self.words[1:], strict=False))]

    @cached_property
    def part(self) -> tuple[int, str]:
        """How many leading words go unexplained, and the longest alias that ends the name, if any."""
        endings = ((skipped, "".join(self.words[skipped:])) for skipped in range(len(self.words)))
        return next((ending for ending in endings if ending[1] in _PARTS), (0, ""))


@lru_cache(maxsize=16_384)
def parse(name: str) -> Name:
    bare = re.split(r"[:|]", unicodedata.normalize("NFKC", name))[-1][-200:]
    tokens = [word for token in _WORD.findall(bare) for word in _unglued(token.lower())]
    # A lone letter may belong to a prefix, so a side that is spelled out wins, and then the last.
    side = max(reversed([token for token in tokens if token in _SIDE_OF]), key=len, default="")
    words = [word for word in tokens if word.isalpha() and word != side and word not in ALIASES["filler"]]
    return Name(_SIDE_OF.get(side), tuple(words), tuple(filter(str.isdigit, tokens)))


def _unglued(token: str) -> tuple[str, ...]:
    """Split the side from names such as "lfemur" and "hipleft"."""
    for side in _SIDE_OF if token not in _PARTS and token not in _FINGER_OF else ():
        for rest in {token.removeprefix(side), token.removesuffix(side)} - {token, ""}:
            if side in SIDES or rest in _PARTS or rest in _FINGER_OF:
                return side, rest
    return (token,)


def is_pelvis(name: str) -> bool:
    return parse(name).side is None and parse(name).part[1] in ALIASES["central"]["pelvis"]


def candidates(rig: Rig, joints: Collection[int], side: str | None, aliases: list[str]) -> list[list[int]]:
    """The joints with one of these names, in groups that match equally well, the best first."""
    groups: dict[tuple[int, int], list[int]] = {}
    for joint in sorted(joints):
        name = parse(rig.names[joint])
        if name.side == side and not name.is_helper and name.part[1] in aliases:
            groups.setdefault((name.part[0], aliases.index(name.part[1])), []).append(joint)
    return [groups[rank] for rank in sorted(groups)]


def named_joints(rig: Rig, joints: Collection[int]) -> JointMap:
    """Every joint that a name gives away, other than those of the spine and the fingers."""
    wanted: list[tuple[str, str | None, list[str]]] = [
        (f"{side}_{part}", side, aliases) for part, aliases in ALIASES["paired"].items() for side in SIDES
    ]
    wanted += [(part, None, aliases) for part, aliases in ALIASES["central"].items() if part != "spine"]
    found: JointMap = {}
    for role, side, aliases in wanted:
        if groups := candidates(rig, set(joints) - set(found.values()), side, aliases):
            # Namesakes, such as neck_01 and neck_02, start from the one nearest the root.
            found[role] = min(groups[0], key=lambda joint: (len(rig.lineage(joint)), rig.names[joint]))
    return found


def named_fingers(rig: Rig, joints: Collection[int]) -> JointMap:
    """Up to three knuckles of each finger."""
    chains: dict[str, list[tuple[tuple[int, int], int]]] = {}
    for joint in joints:
        name = parse(rig.names[joint])
        if name.side and not name.is_helper and (knuckle := _knuckle(name)):
            order = (len(rig.lineage(joint)), knuckle[1])
            chains.setdefault(f"{name.side}_{knuckle[0]}", []).append((order, joint))
    found: JointMap = {}
    for finger, members in chains.items():
        # A control rig has several copies of each finger. The one with the plainest names is taken.
        fewest = min(len(parse(rig.names[joint]).words) for _, joint in members)
        members = [member for member in members if len(parse(rig.names[member[1]]).words) == fewest]
        (_, first_number), _ = min(members)
        chain = [joint for _, joint in sorted(members)]
        if first_number == 0 and len(chain) > 3:  # numbered from a bone in the palm
            chain = chain[1:]
        chain += rig.children[chain[-1]][:1]  # the tip stands in for a missing third knuckle
        found |= {f"{finger}{number}": joint for number, joint in enumerate(chain[:3], 1)}
    return found


def _knuckle(name: Name) -> tuple[str, int] | None:
    if any(word.startswith(("toe", "foot")) for word in name.words):
        return None
    number = name.numbers[-1] if name.numbers else "0"
    if fingers := [_FINGER_OF[word] for word in name.words if word in _FINGER_OF]:
        spelled = [ALIASES["knuckles"][word] for word in name.words if word in ALIASES["knuckles"]]
        return fingers[0], spelled[0] if spelled else int(number)
    if name.words[-1:] == ("finger",) and name.numbers and int(number[0]) < 5:  # Finger1, Finger11, ...
        return list(ALIASES["fingers"])[int(number[0])], int(number[1:] or 0) + 1
    return None
