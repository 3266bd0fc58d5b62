"""Writes models whose weight is stored in each of ONNX's ways to a folder."""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

folder = Path(sys.argv[1])
values = np.arange(200, dtype=np.int16)


def save(name, weight):
    output = helper.make_empty_tensor_value_info(weight.name)
    graph = helper.make_graph([], name, [], [output], [weight])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
    (folder / f"{name}.onnx").write_bytes(model.SerializeToString())


def external(location, offset):
    weight = TensorProto(name="0/w", data_type=TensorProto.INT16, dims=[200])
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location)
    weight.external_data.add(key="offset", value=str(offset))
    return weight


# The second folder's name starts with the first one's.
blobs = folder.with_name(f"{folder.name}-blobs")
blobs.mkdir()
for place in (folder, blobs):
    (place / "blob").write_bytes(b"odd" + values.tobytes())
(folder / "link").symlink_to("blob")
(folder / "far").symlink_to(blobs / "blob")
(folder / "door").symlink_to(blobs)
save("raw", onnx.numpy_helper.from_array(values, "0/w"))
save("typed", helper.make_tensor("0/w", TensorProto.INT16, [200], values))
save("flags", helper.make_tensor("w", TensorProto.BOOL, [200], values % 2 == 1))
save("external", external("link", 3))
save("short", external("link", 4))
save("outside", external("inner/../../blob", 3))
save("absent", external("nothing", 0))
save("absolute", external(str(folder / "blob"), 3))
save("linked-file", external("far", 3))
save("linked-folder", external("door/blob", 3))
shutil.copy(folder / "linked-file.onnx", blobs / "hash")
(folder / "cached.onnx").symlink_to(blobs / "hash")
