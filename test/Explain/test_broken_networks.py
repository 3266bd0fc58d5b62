"""Breaks valid networks in one place, and asks whether the message names it.

`pytest -s` prints the score, and the messages that miss.
"""

import copy
import random
from collections import Counter

import numpy as np
import plumb
import pytest
from remedies import apply_flags
from small_networks import ONNXNetwork, TensorFlowNetwork

BROKEN_PER_FORMAT = 250
BROKEN_PER_NETWORK = 10

pytestmark = pytest.mark.filterwarnings("ignore::plumb.ModelWarning")


def nudge(rng, value, least=1):
    return rng.choice([v for v in (value - 1, value + 1, value * 2 + 1) if v >= least])


# Each gives the name of the place, and may add to the options.


def break_input_size(rng, network, options):
    name = rng.choice(list(network.inputs))
    dtype, shape = network.inputs[name]
    size = rng.choice(shape)
    other = nudge(rng, size)
    # Both sides of an image change together.
    shape = [other if extent == size else extent for extent in shape]
    if rng.random() < 0.5:
        network.inputs[name] = (dtype, shape)
    else:
        options["input_shapes"] = {name: shape}
    return name


def pick_weight(rng, network):
    return rng.choice([name for name in network.weights if name.startswith("weight")])


def break_weight_shape(rng, network, _):
    name = pick_weight(rng, network)
    shape = list(network.weights[name].shape)
    axis = rng.randrange(len(shape))
    shape[axis] = nudge(rng, shape[axis])
    network.weights[name] = np.ones(shape[::-1] if rng.random() < 0.1 else shape, "f4")
    return name


def break_weight_type(rng, network, _):
    name = pick_weight(rng, network)
    dtype = rng.choice(["float16", "float64", "int32"])
    network.weights[name] = network.weights[name].astype(dtype)
    return name


def break_attribute(rng, network, _):
    """A shape, an axis or a scale counts, where the format makes it an operand."""
    places = [(node, key) for node in network.nodes for key in node.attributes]
    places += [
        (node, name)
        for node in network.nodes
        for name in node.inputs
        if name.startswith("constant")
    ]
    node, key = rng.choice(places)
    holder = node.attributes if key in node.attributes else network.weights
    value = holder[key]
    if isinstance(value, bool):
        holder[key] = not value
    elif isinstance(value, str):
        holder[key] = {"SAME": "VALID", "VALID": "SAME"}[value]
    else:
        changed = np.array(value)
        at = rng.randrange(changed.size)
        changed.flat[at] = nudge(rng, max(changed.flat[at], 0), least=0)
        holder[key] = changed if holder is network.weights else changed.tolist()
    return node.name


def apply_edits(network, edits):
    nodes = {node.name: node for node in network.nodes}
    for edit in edits:
        name = edit["node"]
        if "shape" in edit:
            network.weights[nodes[name].inputs[1]] = np.int64(edit["shape"])
        else:
            network.weights[name] = network.weights[name].astype(edit["type"])


BREAKS = [break_input_size, break_weight_shape, break_weight_type, break_attribute]


@pytest.mark.parametrize("kind", [ONNXNetwork, TensorFlowNetwork])
def test_messages_name_the_place_and_remedies_work(kind, tmp_path):
    rng = random.Random(1)
    broken, named, remedies = Counter(), Counter(), 0
    while broken.total() < BROKEN_PER_FORMAT:
        valid = kind(rng)
        plumb.check(valid.save(tmp_path))
        goal = broken.total() + BROKEN_PER_NETWORK
        while broken.total() < goal:
            network, options = copy.deepcopy(valid), {}
            do_break = rng.choice(BREAKS)
            place = do_break(rng, network, options)
            try:
                plumb.check(network.save(tmp_path), **options)
                continue
            except plumb.ModelError as caught:
                error = caught
            broken[do_break.__name__] += 1
            if f"'{place}'" in str(error):
                named[do_break.__name__] += 1
            else:
                print(f"{do_break.__name__} at {place}: {error}\n")
            for remedy in (r for each in error.findings for r in each.remedies):
                cured = copy.deepcopy(network)
                apply_edits(cured, remedy.edits)
                plumb.check(cured.save(tmp_path), **apply_flags(options, remedy.flags))
                remedies += 1
    print(f"{dict(named)} named of {dict(broken)}; {remedies} remedies")
    assert named.total() >= 0.95 * broken.total()
    assert remedies >= broken.total() / 4
