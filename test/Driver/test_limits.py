"""A model past a stated limit gets one error, and one within them is checked."""

import pytest
import scale

OPSETS = 'opset_import: ["" : 21, "own" : 1]'
CONSTANTS = """int64[1] one = {1}, int64[1] rest = {-1}, int64 zero = {0},
  int64 step = {1}, int64 many = {1000000000000}, int64[2] wide = {999999, 999999}"""


def onnx(inputs, body, functions=""):
    main = f"main ({inputs}) => (y) <{CONSTANTS}> {{ {body} }}"
    return {"m.onnxtxt": f"<ir_version: 10, {OPSETS}> {main} {functions}"}


def repeat(link, count):
    """From `x0` to `y`, where `link` leads from `{x}` to `{y}`."""
    links = [link.format(x=f"x{i}", y=f"x{i + 1}") for i in range(count)]
    return " ".join([*links, f"y = Identity(x{count})"])


def doubling_calls(levels):
    head = f'<domain: "own", {OPSETS}>'
    functions = [f"{head} F0 (x) => (y) {{ y = Tanh(x) }}"] + [
        f"{head} F{i + 1} (x) => (y) {{ a = own.F{i}(x) y = own.F{i}(a) }}"
        for i in range(levels)
    ]
    return onnx("float[1] x", f"y = own.F{levels}(x)", " ".join(functions))


def doubling_branches(levels):
    def branch(level, field):
        callee = f'value {{ func {{ name: "F{level}" }} }}'
        return f"""{field} {{ name: "y" op: "If" input: ["c", "c"]
          attr {{ key: "then_branch" {callee} }}
          attr {{ key: "else_branch" {callee} }} }}"""

    def function(level):
        body = branch(level - 1, "node_def") if level else ""
        return f"""function {{ signature {{ name: "F{level}"
          input_arg {{ name: "c" }} output_arg {{ name: "y" }} }} {body}
          ret {{ key: "y" value: "{"y:output:0" if level else "c"}" }} }}"""

    graph = """node { name: "c" op: "Placeholder"
      attr { key: "dtype" value { type: DT_BOOL } }
      attr { key: "shape" value { shape {} } } }"""
    library = " ".join(map(function, range(levels + 1)))
    return {"m.pbtxt": f"{graph} {branch(levels, 'node')} library {{ {library} }}"}


def sum_of_shapes(rank):
    """Flattens a tensor in which each extent has three terms."""
    x, z = (",".join(f"{stem}{axis}" for axis in range(rank)) for stem in "ab")
    return onnx(
        f"float[{x}] x, float[{z}] z",
        """s = Shape(x) t = Shape(z) u = Add(s, t) v = Add(u, one)
        c = ConstantOfShape(v) y = Reshape(c, rest)""",
    )


def with_shape(shape):
    return onnx(f"float{shape} x", "y = Relu(x)")


DOUBLE = "{y} = Concat<axis = 0>({x}, {x})"
SQUARE = """{y}a = Unsqueeze({x}, one) {y}b = Add({y}a, {x})
  {y}c = Reshape({y}b, rest) {y} = Concat<axis = 0>({y}c, {x})"""
BRANCH = """y = If(c) <then_branch = a () => (t) { t = Concat<axis = 0>(x, x) },
  else_branch = b () => (e) { e = Relu(x) }>"""
PAST = {
    "rank": (with_shape([1] * 17), "16 axes"),
    "elements": (with_shape([2**20, 2**20, 2]), "2^40 elements"),
    "branch": (onnx("float[1048576, 1048576] x, bool c", BRANCH), "2^40 elements"),
    "growth": (onnx("float[1] x0", repeat(DOUBLE, 60)), "2^40 elements"),
    "formula": (onnx("float[n] x0", repeat(SQUARE, 30)), "4096 symbols"),
    "product": (sum_of_shapes(16), "4096 symbols"),
    "calls": (doubling_calls(40), "2000000 nodes"),
    "branches": (doubling_branches(40), "2000000 nodes"),
}
WITHIN = {
    "rank": with_shape([1] * 16),
    "elements": with_shape([2**20, 2**20]),
    "product": sum_of_shapes(5),
    "calls": doubling_calls(5),
    "branches": doubling_branches(3),
    # Each of these would take terabytes to fold.
    "fill": onnx("", "c = ConstantOfShape(wide) y = ReduceSum(c)"),
    "range": onnx("", "c = Range(zero, many, step) y = ReduceSum(c)"),
    "arithmetic": onnx(
        "float[a, b] x",
        "s = Shape(x) x0 = ReduceSum(s) " + repeat("{y} = Mul({x}, {x})", 40),
    ),
}


@pytest.mark.parametrize("case", PAST)
def test_past_a_limit(plumb, case):
    files, limit = PAST[case]
    said = plumb("check " + " ".join(files), files)
    assert limit in said and said.count("error:") == 1


@pytest.mark.parametrize("case", WITHIN)
def test_within_the_limits(plumb, case):
    files = WITHIN[case]
    assert "output 'y'" in plumb("check " + " ".join(files), files, status=0)


@pytest.mark.parametrize("shape", ["", "3"])
def test_a_count_that_no_extent_gives(plumb, shape):
    """`4 * n` is neither 1 nor 3, though no range of `n` says so."""
    target = f"s = Constant<value = int64[{len(shape)}] {{{shape}}}>()"
    files = onnx("float[n, 4] x", f"{target} y = Reshape(x, s)")
    assert "has 4 * n elements, and cannot be" in plumb("check m.onnxtxt", files)


@pytest.mark.parametrize("broken", [False, True])
@pytest.mark.parametrize("source", scale.LINKS)
def test_nothing_recurses_along_a_chain(plumb, tmp_path, source, broken):
    """The stack has less for each node than the usual 8 MiB have for 100,000."""
    chain = scale.write_chain(source, "elementwise", 5000, tmp_path, broken=broken)
    said = plumb("check " + " ".join(chain), {}, status=broken, stack=256 << 10)
    assert ("comes from input 'y0'" if broken else "f32[") in said


@pytest.mark.parametrize(
    "size, status, message",
    [(5000, 0, "output"), (6, 1, "has 6"), (-1, 1, "4096 parts"), (0, 1, "4096 parts")],
)
def test_many_parts_need_a_fixed_axis(plumb, size, status, message):
    graph = f"""
      node {{ name: "x" op: "Placeholder"
        attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
        attr {{ key: "shape" value {{ shape {{ dim {{ size: {size} }} }} }} }} }}
      node {{ name: "y" op: "Unpack" input: "x"
        attr {{ key: "num" value {{ i: 5000 }} }} }}"""
    said = plumb("check m.pbtxt --outputs=y", {"m.pbtxt": graph}, status=status)
    assert message in said
