"""ONNX's branches, loops, sequences and optionals, against onnxruntime."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import plumb
import pytest

RANDOM = np.random.default_rng(0)
YES, NO = np.array(True), np.array(False)
# Names that every graph may use.
CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64[1] first = {0},
  int64[1] second = {1}, bool yes = {1}, float half = {0.5}>"""


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def assert_same(actual, expected):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        assert isinstance(actual, list)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-5, strict=True)


class Subject:
    def __init__(self, path, signature, nodes, opset=18, functions=""):
        self.path = path
        text = f"""<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>
          main {signature} {CONSTANTS} {{ {nodes} }} {functions}"""
        onnx.save(onnx.parser.parse_model(text), path)
        self.model = plumb.compile(path, threads=1)

    def run(self, **inputs):
        arrays = {
            k: np.array(v) if isinstance(v, int) else v for k, v in inputs.items()
        }
        self.inputs = arrays
        return list(self.model.run(arrays).values())

    def check(self, **inputs):
        results = self.run(**inputs)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1
        judge = onnxruntime.InferenceSession(self.path, options)
        assert_same(results, judge.run(None, self.inputs))

    def fails(self, message, **inputs):
        with pytest.raises(plumb.ModelError, match=message):
            self.run(**inputs)


@pytest.fixture
def build(tmp_path):
    return lambda *text, **options: Subject(tmp_path / "m.onnx", *text, **options)


def squeeze_if_one(result, x):
    """What PyTorch writes for `x.squeeze(1)`."""
    return f"""{result}_n = Shape<start = 1, end = 2>({x})
      {result}_c = Equal({result}_n, one)
      {result} = If({result}_c) <
        then_branch = a () => ({result}_t) {{ {result}_t = Squeeze({x}, second) }},
        else_branch = b () => ({result}_e) {{ {result}_e = Identity({x}) }}>"""


def test_branches_share_a_weight_and_differ_in_shape(build):
    weight = ", ".join(map(str, floats(16 * 16)))
    subject = build(
        "(bool cached, float[n,16] x, float[p,16] past) => (float[?,16] y)",
        f"""w = Constant<value = float[16,16] {{{weight}}}>()
        y = If(cached) <
          then_branch = a () => (float[?,16] t) {{
            k = MatMul(x, w)
            t = Concat<axis = 0>(past, k) }},
          else_branch = b () => (float[?,16] e) {{ e = MatMul(x, w) }}>""",
    )
    subject.check(cached=YES, x=floats(1, 16), past=floats(5, 16))
    subject.check(cached=NO, x=floats(3, 16), past=floats(0, 16))


def test_ranks_differ_beyond_a_call_and_a_branch(build):
    subject = build(
        "(bool c, float[2,n] x) => (float[?] y, int64[?] shape)",
        """r = If(c) <
          then_branch = a () => (float[] t) { t = local.Drop(x) },
          else_branch = b () => (float[] e) { e = Unsqueeze(x, first) }>
        shape = Shape(r)
        soft = Softmax(r)
        all = Constant<value_ints = [-1]>()
        y = Reshape(soft, all)""",
        functions=f"""<domain: "local", opset_import: ["" : 18]> Drop (x) => (y) {{
          one = Constant<value_int = 1>()
          second = Constant<value_ints = [1]>()
          {squeeze_if_one("y", "x")} }}""",
    )
    for c, n in ((YES, 1), (YES, 3), (NO, 1)):
        subject.check(c=c, x=floats(2, n))


def test_squeeze_without_axes_of_open_extents(build):
    subject = build("(float[m,1,n] x) => (int64[?] y)", "s = Squeeze(x)  y = Shape(s)")
    for m, n in ((1, 1), (1, 3), (2, 1), (2, 0)):
        subject.check(x=floats(m, 1, n))


def test_one_test_does_not_multiply_the_paths(build):
    nodes = "\n".join(squeeze_if_one(f"s{i}", "x") for i in range(20))
    operands = ", ".join(f"s{i}" for i in range(20))
    subject = build(
        "(float[2,n] x) => (float y)",
        f"{nodes} all = Sum({operands}) y = ReduceSum<keepdims = 0>(all)",
    )
    subject.check(x=floats(2, 1))
    subject.check(x=floats(2, 3))


def test_too_many_paths_are_refused(build):
    inputs = ", ".join(f"float[2,n{i}] x{i}" for i in range(30))
    nodes = "\n".join(
        squeeze_if_one(f"s{i}", f"x{i}") + f" z{i} = Size(s{i})" for i in range(30)
    )
    operands = ", ".join(f"z{i}" for i in range(30))
    with pytest.raises(plumb.ModelError, match="up to 256 times"):
        build(f"({inputs}) => (int64 y)", f"{nodes} y = Max({operands})")


def test_an_output_keeps_its_declared_rank(build):
    with pytest.warns(UserWarning, match="the output 'y' must have rank 1"):
        subject = build("(float[2,n] x) => (float[2] y)", squeeze_if_one("y", "x"))
    subject.check(x=floats(2, 1))
    subject.fails("the output 'y' must have rank 1", x=floats(2, 3))


def test_shapes_of_two_lengths_stay_known(build):
    subject = build(
        "(bool c, float[6] x) => (float[?] y)",
        """shape = If(c) <
          then_branch = a () => (int64[2] t) { t = Constant<value_ints = [2, 3]>() },
          else_branch = b () => (int64[1] e) { e = Constant<value_ints = [6]>() }>
        r = Reshape(x, shape)
        soft = Softmax(r)
        flat = Shape(x)
        y = Reshape(soft, flat)""",
    )
    subject.check(c=YES, x=floats(6))
    subject.check(c=NO, x=floats(6))


@pytest.mark.parametrize("operands", ["n, c", 'n, ""', '"", c'])
def test_loop_ends_by_count_or_condition(build, operands):
    subject = build(
        "(int64 n, bool c, float[k] x, int64 cap) => (float[?] all, float[?,?] each)",
        f"""all, each = Loop({operands}, x) <body = b (int64 i, bool go, float[?] so)
            => (bool more, float[?] longer, float[k] row) {{
          f = Cast<to = 1>(i)
          row = Mul(x, f)
          longer = Concat<axis = 0>(so, row)
          size = Size(longer)
          more = Less(size, cap) }}>""",
    )
    subject.check(n=3, c=YES, x=floats(2), cap=100)
    subject.check(n=50, c=YES, x=floats(3), cap=20)


def test_counted_loops_nest_and_may_not_run(build):
    subject = build(
        "(int64 n, bool c, float[2] x) => (float[2] y, float[?,2] each)",
        """y, each = Loop(n, c, x) <body = b (int64 i, bool go, float[2] a)
            => (bool again, float[2] next, float[2] outer) {
          again = Identity(go)
          outer = Identity(x)
          next = Loop(i, yes, a) <body = c (int64 j, bool on, float[2] u)
              => (bool still, float[2] v) <float[2] step = {1, 2}> {
            still = Identity(yes)
            v = Add(u, step) }> }>""",
    )
    for n, c in ((4, YES), (1, YES), (0, YES), (-2, YES), (3, NO)):
        subject.check(n=n, c=c, x=floats(2))


def test_a_loop_that_never_runs_gives_empty_outputs(build):
    subject = build(
        "(float[n] x) => (float[n] y, int32[0,n] each)",
        """y, each = Loop(zero, yes, x) <body = b (int64 i, bool go, float[n] a)
            => (go, float[?] next, whole) {
          next = Concat<axis = 0>(a, a)
          whole = Cast<to = 6>(x) }>""",
    )
    x = floats(3)
    assert_same(subject.run(x=x), [x, np.empty((0, 3), np.int32)])


def test_a_placeholder_takes_its_rank_in_the_first_iteration(build):
    subject = build(
        "(int64 n, float[2,3] x) => (float y)",
        """last = Loop(n, yes, half) <body = b (int64 i, bool go, float[] a)
            => (bool again, float[] next) {
          again = Identity(go)
          next = Add(a, x) }>
        y = ReduceSum<keepdims = 0>(last)""",
    )
    for n in (0, 1, 3):
        subject.check(n=n, x=floats(2, 3))


def test_a_scan_output_must_keep_its_shape(build):
    subject = build(
        "(int64 n, float[4] x) => (float[?,?] y)",
        """[grow] y = Loop(n, yes) <body = b (int64 i, bool go) => (go, part) {
          end = Add(i, second)
          part = Slice(x, first, end) }>""",
    )
    x = floats(4)
    assert_same(subject.run(n=1, x=x), [x[None, :1]])
    subject.fails(r"'grow' \(Loop\).* differ on axis 0", n=2, x=x)


SUMS = """body = b (float[2] so, float[2] a, float[2] b) => (float[2] t, float[2] p,
  float[2] q) { p = Mul(a, b)  t = Add(so, p)  q = Neg(t) }"""


def test_scan_directions_and_axes(build):
    subject = build(
        "(float[2] s, float[n,2] a, float[2,m] b) => (float[2] t, p, q)",
        f"""[walk] t, p, q = Scan(s, a, b) <num_scan_inputs = 2, {SUMS},
          scan_input_axes = [0, -1], scan_input_directions = [1, 0],
          scan_output_axes = [-1, 0], scan_output_directions = [0, 1]>""",
    )
    s = floats(2)
    subject.check(s=s, a=floats(5, 2), b=floats(2, 5))
    empty = subject.run(s=s, a=floats(0, 2), b=floats(2, 0))
    assert_same(empty, [s, floats(2, 0), floats(0, 2)])
    subject.fails("'walk'.* one length", s=s, a=floats(5, 2), b=floats(2, 4))


def test_scan_of_a_batch_with_lengths(build):
    subject = build(
        """(int64[k] lengths, float[k,2] s, float[k,n,2] a, float[k,n,2] b)
          => (float[k,2] t, float[k,n,2] p, float[k,n,2] q)""",
        f"""t, p, q = Scan(lengths, s, a, b) <num_scan_inputs = 2, {SUMS},
          directions = [0, 1]>""",
        opset=8,
    )
    data = {"s": floats(3, 2), "a": floats(3, 4, 2), "b": floats(3, 4, 2)}
    subject.check(lengths=np.array([4, 1, 2]), **data)
    subject.fails("Scan", lengths=np.array([4, 5, 2]), **data)


@pytest.mark.parametrize("element", ["float[2,3]", "float[?,3]"])
def test_positions_from_data(build, element):
    subject = build(
        f"""(seq({element}) s, float[2,3] x, int64 i, int64 j, int64 k)
          => (seq({element}) shorter, {element} picked, int64 n)""",
        """[put] longer = SequenceInsert(s, x, i)
        [drop] shorter = SequenceErase(longer, j)
        [get] picked = SequenceAt(longer, k)
        n = SequenceLength(longer)""",
    )
    data = {"s": [floats(n if "?" in element else 2, 3) for n in (1, 0, 4)]}
    data["x"] = floats(2, 3)
    for i, j, k in ((0, 3, 0), (3, 0, -1), (-1, -4, 2), (-3, 1, -4)):
        subject.check(i=i, j=j, k=k, **data)
    subject.check(s=[], x=data["x"], i=0, j=0, k=0)
    subject.fails("'put'.* outside the sequence", i=4, j=0, k=0, **data)
    subject.fails("'drop'.* outside the sequence", i=0, j=4, k=0, **data)
    subject.fails("'get'.* outside the sequence", i=0, j=0, k=-5, **data)


def test_splits_and_joins(build):
    subject = build(
        """(float[3,n] x, int64 size, int64[m] sizes) => (seq(float[3,?]) even,
          seq(float[3,?]) given, float[] a, float[] b, float[] c, float[] d)""",
        """even = SplitToSequence<axis = 1>(x, size)
        given = SplitToSequence<axis = -1>(x, sizes)
        rows = SplitToSequence<keepdims = 0>(x, one)
        columns = SplitToSequence<axis = 1>(x)
        fewer = SequenceErase(given)
        a = ConcatFromSequence<axis = 1>(fewer)
        b = ConcatFromSequence<axis = -1, new_axis = 1>(rows)
        c = ConcatFromSequence<axis = 0>(columns)
        pair = SequenceConstruct(x, a)
        d = SequenceAt(pair, one)""",
    )
    subject.check(x=floats(3, 7), size=3, sizes=np.array([2, 0, 4, 1]))
    subject.fails("add up", x=floats(3, 7), size=3, sizes=np.array([2, 1]))
    subject.fails("positive", x=floats(3, 3), size=0, sizes=np.array([2, 1]))


def test_a_loop_appends_and_reads_back(build):
    subject = build(
        "(int64 n, float[2] x) => (float[?,2] y)",
        """none = SequenceEmpty()
        all = Loop(n, yes, none) <body = b (int64 i, bool go, seq(float[2]) so)
            => (bool again, seq(float[2]) more) {
          again = Identity(go)
          later = Greater(i, zero)
          next = If(later) <
            then_branch = t () => (float[2] u) {
              back = Neg(one)
              last = SequenceAt(so, back)
              u = Neg(last) },
            else_branch = e () => (float[2] v) { v = Identity(x) }>
          more = SequenceInsert(so, next) }>
        [join] y = ConcatFromSequence<axis = 0, new_axis = 1>(all)""",
    )
    x = floats(2)
    subject.check(n=5, x=x)
    subject.fails("'join'.* empty", n=0, x=x)
    # Copying the sequence at each step would move 4 TB.
    assert_same(subject.run(n=1 << 20, x=x), [np.tile([x, -x], (1 << 19, 1))])


def test_a_stack_of_ragged_elements(build):
    subject = build(
        "(int64 n, seq(float[?]) s) => (seq(float[?]) y)",
        """y = Loop(n, yes, s) <body = b (int64 i, bool go, seq(float[?]) so)
            => (bool again, seq(float[?]) next) {
          again = Identity(go)
          back = Neg(one)
          top = SequenceAt(so, back)
          popped = SequenceErase(so)
          start = Slice(top, first, second)
          longer = Concat<axis = 0>(top, start)
          next = SequenceInsert(popped, longer) }>""",
    )
    subject.check(n=4, s=[floats(2), floats(0), floats(3)])
    subject.fails("SequenceAt", n=1, s=[])


def test_sequence_map(build):
    subject = build(
        """(seq(float[?]) a, seq(float[?]) b, float x)
          => (seq(float[?]) y, seq(int64) n)""",
        """[map] y, n = SequenceMap(a, b, x) <body = g (float[?] p, float[?] q, float r)
            => (float[?] s, int64 t) {
          both = Concat<axis = 0>(p, q)
          s = Mul(both, r)
          t = Size(both) }>""",
    )
    subject.check(a=[floats(1), floats(3)], b=[floats(2), floats(0)], x=floats())
    assert subject.run(a=[], b=[], x=floats()) == [[], []]
    subject.fails("'map'.* one length", a=[floats(1)], b=[], x=floats())


def test_elements_of_several_ranks(build):
    subject = build(
        "(seq(float[]) s, bool c, float[2,2] x) => (seq(float[]) y, seq(float[]) z)",
        """y = SequenceInsert(s, x, one)
        z = If(c) <
          then_branch = a () => (seq(float[]) t) { t = SequenceConstruct(x) },
          else_branch = b () => (seq(float[]) e) { e = SequenceConstruct(half) }>""",
    )
    for c in (YES, NO):
        subject.check(s=[floats(), floats(1, 0, 2), floats(3)], c=c, x=floats(2, 2))


def test_optionals(build):
    subject = build(
        """(optional(float[n]) x, optional(seq(float[2])) s, bool c)
          => (optional(float[n]) y, optional(seq(float[2])) t, bool has)""",
        """t = Identity(s)
        has = OptionalHasElement(x)
        y = If(c) <
          then_branch = a () => (optional(float[n]) some) {
            [get] value = OptionalGetElement(x)
            negated = Neg(value)
            some = Optional(negated) },
          else_branch = b () => (optional(float[n]) none) {
            none = Optional<type: type_proto = float[n]>() }>""",
    )
    x, s = floats(3), [floats(2)]
    assert_same(subject.run(x=x, s=s, c=YES), [-x, s, YES])
    assert_same(subject.run(x=x, s=[], c=NO), [None, [], YES])
    assert_same(subject.run(x=None, s=None, c=NO), [None, None, NO])
    subject.fails("'get'.* empty", x=None, s=s, c=YES)
    kinds = [getattr(spec, "kind", None) for spec in subject.model.inputs]
    assert kinds == ["optional", "optional_sequence", None]


def test_containers_at_the_interface(build, tmp_path):
    subject = build(
        "(seq(float[?,2]) s) => (seq(float[?,2]) y)", "y = SequenceErase(s)"
    )
    subject.fails("'s' .* missing")
    subject.fails("'s' must be a list", s=floats(1, 1, 2))
    subject.fails("element 0 is int64", s=[np.ones((1, 2), np.int64)])
    subject.fails("'s'.* rank 2", s=[floats(2)])
    subject.fails("'s'.* axis 1 of each element must be 2", s=[floats(2, 3)])

    def run_command(shapes):
        values = np.arange(6, dtype=np.float32)
        np.savez(tmp_path / "in.npz", **{"s.values": values, "s.shapes": shapes})
        command = [Path(__file__).parents[2] / "build/bin/plumb", "run", "m.plumb"]
        command += ["--inputs=in.npz", "-o", "out.npz"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    subject.model.save(tmp_path / "m.plumb")
    assert run_command([[2, 2], [1, 2]]).returncode == 0
    results = np.load(tmp_path / "out.npz")
    assert results["y.values"].tolist() == [0, 1, 2, 3]
    assert results["y.shapes"].tolist() == [[2, 2]]
    assert "do not add up" in run_command([[2, 2], [2, 2]]).stderr
    assert "2^40" in run_command([[1 << 62, 2], [3, 2]]).stderr
