"""The canonical body: SMPL's 22 joints, and SMPL-H's 30 finger joints where a file has them."""

BODY_JOINTS = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle",
    "right_ankle", "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
)  # fmt: skip
FINGER_JOINTS = tuple(
    f"{side}_{finger}{knuckle}"
    for side in ("left", "right")
    for finger in ("index", "middle", "pinky", "ring", "thumb")
    for knuckle in (1, 2, 3)
)
JOINTS = BODY_JOINTS + FINGER_JOINTS
INDEX = {name: index for index, name in enumerate(JOINTS)}

_BODY_PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)
PARENTS = _BODY_PARENTS + tuple(
    INDEX[name.partition("_")[0] + "_wrist"] if name.endswith("1") else INDEX[name] - 1
    for name in FINGER_JOINTS
)

_OTHER_SIDE = {"left": "right", "right": "left"}
MIRRORED = tuple(INDEX["_".join(_OTHER_SIDE.get(part, part) for part in name.split("_"))] for name in JOINTS)
