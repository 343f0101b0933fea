"""NumPy's .npy and .npz: joint positions, HumanML3D or KIT-ML feature vectors, or SMPL rotations."""

import math
import posixpath
import zipfile
import zlib
from dataclasses import replace
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from mocaption.errors import MocaptionError
from mocaption.motion.readers import smpl, vectors
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import (
    MAX_JOINTS,
    Recording,
    Source,
    Take,
    check_size,
    numbered_joints,
)
from mocaption.motion.rigs import anatomy
from mocaption.motion.rigs.layouts import LAYOUTS
from mocaption.motion.skeleton import INDEX, JOINTS

ROTATIONS = "smpl-rotations"  # the --skeleton that says a bare array holds rotations
POSITION_KEYS = (
    "positions", "joints", "joint_positions", "joints3d", "joints_3d", "keypoints3d", "keypoints_3d",
    "keypoints", "landmarks", "reconstruction", "motion", "data", "arr_0",
)  # fmt: skip
NAME_KEYS = ("joint_names", "keypoint_names", "landmark_names", "names")
RATE_KEYS = ("fps", "frame_rate", "framerate", "mocap_framerate", "mocap_frame_rate")


def read(source: Source, options: ReadOptions) -> Recording:
    magic = source.stream.read(2)
    source.stream.seek(0)
    if magic.startswith(b"\x80"):
        raise MocaptionError("this is a pickle, which can run code and is never loaded; save plain arrays")
    try:
        if magic == b"PK":
            with zipfile.ZipFile(source.stream) as archive:
                return _from_archive(archive, options)
        recording = from_array(_load(source.stream, options), options)
    except (
        ValueError,
        TypeError,
        EOFError,
        RuntimeError,
        TokenError,
        SyntaxError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise MocaptionError(f"this is not a whole NumPy file ({error})") from error
    if posixpath.basename(posixpath.dirname(posixpath.abspath(source.name))) == vectors.JOINTS_FOLDER:
        rates = {public.joints: public.fps for public in vectors.PUBLIC_SETS}
        return replace(recording, usual_fps=rates.get(len(recording.names)))
    return recording


def _load(stream: IO[bytes], options: ReadOptions) -> np.ndarray:
    """An array, once its header has shown that it is safe and of a sane size."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    if dtype.hasobject:
        raise MocaptionError("the array holds pickled objects, which are never loaded; save plain numbers")
    if dtype.kind not in "fiuUS" or min(shape, default=0) < 0:
        raise MocaptionError(f"an array of {dtype} and shape {shape} is not a motion")
    size = math.prod(shape) * dtype.itemsize
    if size > 1 << 20:
        frames = next((length for length in shape if length > 1), 1)
        check_size(frames, math.ceil(size / frames / (3 * min(dtype.itemsize, 8))), options)
    content = stream.read(size)
    if len(content) < size:
        raise MocaptionError(
            f"the file is cut off: an array of shape {shape} has only {len(content):,} bytes"
        )
    array = np.frombuffer(content, dtype).reshape(shape, order="F" if fortran_order else "C")
    return array.astype(str if dtype.kind in "US" else np.float32)


def _from_archive(archive: zipfile.ZipFile, options: ReadOptions) -> Recording:
    members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}

    def find(*keys: str) -> np.ndarray | None:
        for key in keys:
            if key in members:
                with archive.open(members[key]) as stream:
                    return _load(stream, options)
        return None

    names = find(*NAME_KEYS)
    rest = [key for key in members if key not in NAME_KEYS + RATE_KEYS]
    if any(key in members for key in smpl.WHOLE_POSE_KEYS + smpl.BODY_KEYS):
        is_amass = any(key.startswith("mocap_") for key in members)
        recording = replace(_from_smpl(smpl.from_archive(find), options), usual_up="z" if is_amass else "y")
    elif (array := find(*POSITION_KEYS, *(rest if len(rest) == 1 else ()))) is not None:
        recording = from_array(array, options, None if names is None else tuple(map(str, names.ravel())))
    else:
        raise MocaptionError(f"none of its arrays ({', '.join(rest[:8])}) is named 'positions' or 'poses'")
    rate = find(*RATE_KEYS)
    return replace(
        recording, takes=[Take(recording.takes[0].positions, None if rate is None else float(rate.item()))]
    )


def from_array(array: np.ndarray, options: ReadOptions, names: tuple[str, ...] | None = None) -> Recording:
    if array.ndim > 2 and len(array) == 1 and (array.ndim > 3 or array.shape[-1] > 4):
        array = array[0]  # a batch of one
    if array.ndim == 2 and array.shape[1] == 3:
        array = array[None]  # a single pose, refused below as one frame
    if array.dtype.kind != "f" or array.ndim < 2:
        raise MocaptionError(f"an array of {array.dtype} and shape {array.shape} is not a motion")
    check_size(len(array), min(array[:1].size // 3, MAX_JOINTS + 1), options)
    may_be_smpl = names is None and not options.joint_map and (options.skeleton or "smpl").startswith("smpl")
    if options.skeleton == ROTATIONS or (may_be_smpl and _holds_rotations(array)):
        return _from_smpl(smpl.from_rotations(array), options)

    for public in vectors.PUBLIC_SETS:
        if array.shape[1:] == (public.width,):
            take = Take(vectors.recover_positions(array, public.joints))
            numbers, layout = numbered_joints(public.joints, replace(options, skeleton=public.skeleton))
            return Recording(f"{public.name} features", [take], numbers, layout=layout, usual_fps=public.fps)

    if array.ndim == 2 and array.shape[1] % 3 == 0:
        array = array.reshape(len(array), -1, 3)
    if array.ndim != 3 or array.shape[2] not in (3, 4):
        hint = "; 2D keypoints must be lifted to 3D first" if array.shape[-1] == 2 else ""
        raise MocaptionError(f"an array of shape {array.shape} is not frames x joints x 3{hint}")
    if array.shape[2] == 4 and np.abs(np.nan_to_num(array[..., 3]) - 0.5).max() > 0.5:
        raise MocaptionError("the fourth number of each joint is not a confidence from 0 to 1")
    takes = [Take(array[..., :3])]
    if names is None:
        numbers, layout = numbered_joints(array.shape[1], options)
        return Recording("joint positions", takes, numbers, layout=layout)
    if len(names) != array.shape[1]:
        raise MocaptionError(f"there are {len(names)} joint names for {array.shape[1]} joints")
    return Recording("joint positions", takes, names)


def _holds_rotations(array: np.ndarray) -> bool:
    """Flat rows of SMPL's widths hold rotations, unless they make a body when read as positions."""
    if array.ndim != 2 or array.shape[1] not in (72, 156, 165):
        return array.shape[2:] == (3, 3)
    return (
        anatomy.fault(array[:: len(array) // 64 + 1].reshape(-1, array.shape[1] // 3, 3), INDEX) is not None
    )


def _from_smpl(positions: np.ndarray, options: ReadOptions) -> Recording:
    check_size(len(positions), positions.shape[1], options)
    layout = LAYOUTS["smplh52" if positions.shape[1] == len(JOINTS) else "smpl22"]
    return Recording("SMPL rotations", [Take(positions)], layout.joints, layout=layout)
