"""A made-up performance that can be sampled at any rate, and writers that save it in each format."""

import base64
import csv
import io
import json
import struct
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from mocaption.motion.readers import ReadOptions, read_upload
from mocaption.motion.readers.axes import TO_Y_UP
from mocaption.motion.readers.smpl import REST_OFFSETS
from mocaption.motion.rigs.rig import LIMB_JOINTS
from mocaption.motion.skeleton import INDEX, JOINTS, PARENTS

LIMBS = [INDEX[joint] for joint in LIMB_JOINTS]


@dataclass(frozen=True)
class Body:
    names: tuple
    parents: tuple
    offsets: np.ndarray  # joints x 3
    rotations: np.ndarray  # frames x joints x 3, local, as axis-angle vectors
    path: np.ndarray  # of the root, frames x 3
    fps: float

    def local(self, joint):
        return Rotation.from_rotvec(self.rotations[:, joint])

    def positions(self):
        places, turns = [self.path], [self.local(0)]
        for joint, parent in enumerate(self.parents[1:], 1):
            places.append(places[parent] + turns[parent].apply(self.offsets[joint]))
            turns.append(turns[parent] * self.local(joint))
        return np.stack(places, axis=1)

    def converted(self, scale=1, up="y"):
        axes = np.array(TO_Y_UP[up])
        offsets, path = scale * self.offsets @ axes, scale * self.path @ axes
        return replace(self, offsets=offsets, rotations=self.rotations @ axes, path=path)

    def with_joint(self, name, parent, offset, adopting=None):
        """One more joint under `parent`. A child that it adopts from that parent stays where it was."""
        parents, offsets = [*self.parents, self.names.index(parent)], np.vstack([self.offsets, offset])
        if adopting:
            parents[self.names.index(adopting)] = len(self.names)
            offsets[self.names.index(adopting)] -= offset
        order = depth_first(parents)
        return replace(
            self,
            names=tuple([*self.names, name][joint] for joint in order),
            parents=tuple(order.index(parents[joint]) if joint else -1 for joint in order),
            offsets=offsets[order],
            rotations=np.pad(self.rotations, ((0, 0), (0, 1), (0, 0)))[:, order],
        )


def depth_first(parents, top=0):
    children = [joint for joint, parent in enumerate(parents) if parent == top]
    return [top, *(joint for child in children for joint in depth_first(parents, child))]


def performer(seconds=2.0, fps=30, fingers=False):
    """Walks a curve to the left, with the right hand raised."""
    count = 52 if fingers else 22
    time = np.arange(round(seconds * fps)) / fps
    rotations = np.zeros((len(time), count, 3))
    for side, sign in (("left", 1), ("right", -1)):
        swing = sign * np.sin(2 * np.pi * time)
        rotations[:, INDEX[f"{side}_hip"], 0] = -0.15 - 0.4 * swing
        rotations[:, INDEX[f"{side}_knee"], 0] = 0.45 + 0.4 * sign * np.cos(2 * np.pi * time)
        rotations[:, INDEX[f"{side}_ankle"], 0] = -0.2 + 0.1 * swing
        rotations[:, INDEX[f"{side}_shoulder"], 2] = -1.2
        rotations[:, INDEX[f"{side}_elbow"], 1] = -sign * (0.5 - 0.2 * swing)
    rotations[:, 0, 1] = heading = 0.5 * time
    path = np.column_stack([2.2 * (1 - np.cos(heading)), np.full_like(time, 0.92), 2.2 * np.sin(heading)])
    return Body(JOINTS[:count], PARENTS[:count], REST_OFFSETS[:count], rotations, path, fps)


def read(name, content, **options):
    (motion,) = read_upload(
        name, content.encode() if isinstance(content, str) else content, ReadOptions(**options)
    )
    return motion


def bvh(body, order="ZXY", positions_everywhere=False):
    header, columns = ["HIERARCHY"], []

    def add(joint):
        header.extend([f"{'JOINT' if joint else 'ROOT'} {body.names[joint]}", "{"])
        header.append("OFFSET {:.6f} {:.6f} {:.6f}".format(*body.offsets[joint]))
        channels = [f"{axis}rotation" for axis in order]
        if positions_everywhere or not joint:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            columns.append(np.broadcast_to(body.offsets[joint], body.path.shape) if joint else body.path)
        columns.append(body.local(joint).as_euler(order, degrees=True))
        header.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child, parent in enumerate(body.parents) if parent == joint]
        for child in children:
            add(child)
        if not children:
            header.extend(
                ["End Site", "{", "OFFSET {:.6f} {:.6f} {:.6f}".format(*body.offsets[joint] / 3), "}"]
            )
        header.append("}")

    add(0)
    header += ["MOTION", f"Frames: {len(body.path)}", f"Frame Time: {1 / body.fps:.7f}"]
    text = io.StringIO()
    np.savetxt(text, np.hstack(columns), fmt="%.6f", header="\n".join(header), comments="")
    return text.getvalue()


def gltf_parts(takes):
    """The document and the buffer for bodies on one rig, by animation name."""
    document = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "animations": []}
    buffer = bytearray()

    def accessor(values):
        data = np.asarray(values, "<f4").reshape(len(values), -1)
        document["bufferViews"].append({"buffer": 0, "byteOffset": len(buffer), "byteLength": data.nbytes})
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[data.shape[1]]
        index = len(document["accessors"])
        document["accessors"].append(
            {"bufferView": index, "componentType": 5126, "count": len(data), "type": kind}
        )
        buffer.extend(data.tobytes())
        return index

    for name, body in takes.items():
        times = accessor(np.arange(len(body.path)) / body.fps)
        tracks = [(0, "translation", body.path)]
        tracks += [(joint, "rotation", body.local(joint).as_quat()) for joint in range(len(body.names))]
        channels = [
            {"sampler": at, "target": {"node": node, "path": path}}
            for at, (node, path, _) in enumerate(tracks)
        ]
        samplers = [{"input": times, "output": accessor(values)} for _, _, values in tracks]
        document["animations"].append({"name": name, "channels": channels, "samplers": samplers})
    document["nodes"] = [
        {
            "name": name,
            "translation": body.offsets[joint].tolist(),
            "children": [child for child, parent in enumerate(body.parents) if parent == joint],
        }
        for joint, name in enumerate(body.names)
    ]
    document["buffers"] = [{"byteLength": len(buffer)}]
    return document, bytes(buffer)


def embedded_gltf(document, buffer):
    uri = "data:application/octet-stream;base64," + base64.b64encode(buffer).decode()
    return json.dumps(document | {"buffers": [{"uri": uri}]})


def glb(body=None, **takes):
    document, buffer = gltf_parts(takes or {"take": body})
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(buffer), b"BIN\0") + buffer
    )
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def fbx(body=None, **takes):
    """ASCII FBX 7.4 at 30 frames a second."""
    objects, links, ids = [], [], iter(range(1000, 1_000_000))
    for take, performance in (takes or {"take": body}).items():
        ticks = np.arange(len(performance.path)) * (46_186_158_000 // 30)
        stack, layer = next(ids), next(ids)
        span = f'Properties70: {{\nP: "LocalStop", "KTime", "Time", "",{ticks[-1]}\n}}'
        objects.append(f'AnimationStack: {stack}, "AnimStack::{take}", "" {{\n{span}\n}}')
        objects.append(f'AnimationLayer: {layer}, "AnimLayer::Base", "" {{\n}}')
        links.append(f'C: "OO",{layer},{stack}')
        tracks = [(0, "Translation", performance.path)]
        tracks += [
            (j, "Rotation", performance.local(j).as_euler("xyz", degrees=True))
            for j in range(len(performance.names))
        ]
        for joint, kind, values in tracks:
            objects.append(
                f'AnimationCurveNode: {(node := next(ids))}, "AnimCurveNode::{kind[0]}", "" {{\n}}'
            )
            links += [f'C: "OO",{node},{layer}', f'C: "OP",{node},{joint + 1}, "Lcl {kind}"']
            for axis, column in zip("XYZ", values.T, strict=True):
                fields = {
                    "KeyTime": ticks,
                    "KeyValueFloat": column.round(6),
                    "KeyAttrFlags": [4],
                    "KeyAttrDataFloat": [0] * 4,
                    "KeyAttrRefCount": [len(ticks)],
                }
                keys = "\n".join(
                    f"{key}: *{len(row)} {{\na: {','.join(map(str, row))}\n}}" for key, row in fields.items()
                )
                objects.append(f'AnimationCurve: {(curve := next(ids))}, "AnimCurve::", "" {{\n{keys}\n}}')
                links.append(f'C: "OP",{curve},{node}, "d|{axis}"')
    for joint, name in enumerate(performance.names):
        place = 'P: "Lcl Translation", "Lcl Translation", "", "A",{:f},{:f},{:f}'.format(
            *performance.offsets[joint]
        )
        objects.append(
            f'Model: {joint + 1}, "Model::{name}", "LimbNode" {{\nProperties70: {{\n{place}\n}}\n}}'
        )
        links.append(f'C: "OO",{joint + 1},{performance.parents[joint] + 1}')
    settings = 'GlobalSettings: {\nProperties70: {\nP: "TimeMode", "enum", "", "",6\n}\n}'
    head = ["; FBX 7.4.0 project file", "FBXHeaderExtension: {\nFBXVersion: 7400\n}", settings]
    return "\n".join([*head, "Objects: {", *objects, "}", "Connections: {", *links, "}\n"])


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def npz(**arrays):
    np.savez_compressed(content := io.BytesIO(), **arrays)
    return content.getvalue()


def table(header, rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([header, *rows])
    return text.getvalue()


def wide_csv(body, column="{joint}_{axis}", separator=","):
    header = [
        "time",
        *(
            column.format(joint=joint, axis=axis, AXIS=axis.upper(), index=index)
            for index, joint in enumerate(body.names)
            for axis in "xyz"
        ),
    ]
    values = body.positions().reshape(len(body.path), -1)
    return table(
        header, np.column_stack([np.arange(len(values)) / body.fps, values]).round(6).tolist(), separator
    )
