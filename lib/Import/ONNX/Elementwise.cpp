// Handlers of ONNX's arithmetic, comparisons, activations and casts.

#include "Node.h"

#include <cmath>

using namespace mlir;

namespace plumb::onnx_import {

static Handler unary(Tensor (*formula)(Tensor)) {
  return [=](Node &node) { return formula(node.input()); };
}

/// Before opset 7, only the right operand is broadcast, and only on request. It
/// lines up with the left from `axis` on.
static Tensor getRightOperand(Node &node) {
  Tensor lhs = node.input(0), rhs = node.input(1);
  if (node.version >= 7)
    return rhs;
  if (!node.getFlag("broadcast")) {
    rhs.requireRank(lhs.rank(), "without 'broadcast', the right operand");
  } else if (node.has("axis")) {
    Shape shape = rhs.shape();
    int64_t after = lhs.rank() - lhs.axis(node.getInt("axis")) - rhs.rank();
    node.builder.require(
        after >= 0, {lhs, rhs}, "{0} does not fit into {1} from axis {2} on",
        toString(shape), toString(lhs.shape()), node.getInt("axis"));
    shape.append(after, 1);
    rhs = reshape(rhs, shape);
  }
  return broadcastTo(rhs, lhs.shape());
}

using BinaryFormula = Tensor (*)(Operand, Operand);

static Handler binary(BinaryFormula formula) {
  return
      [=](Node &node) { return formula(node.input(), getRightOperand(node)); };
}

static Tensor foldInputs(Node &node, BinaryFormula formula) {
  Tensor result = node.input();
  for (Tensor next : node.allInputs().drop_front())
    result = formula(result, next);
  return result;
}

static Handler variadic(BinaryFormula formula) {
  return [=](Node &node) { return foldInputs(node, formula); };
}

static Tensor average(Node &node) {
  return foldInputs(node, operator+) / node.allInputs().size();
}

static Tensor remainder(Node &node) {
  Tensor a = node.input(0), b = node.input(1);
  if (node.getFlag("fmod"))
    return a % b;
  Tensor rest = floorMod(a, b);
  if (!rest.isFloat())
    return rest;
  Tensor zero = node.builder.scalar(rest.element(), 0);
  return select(equal(rest, 0), select(b < 0, -zero, zero), rest);
}

static Tensor bitShift(Node &node) {
  Tensor x = node.input(0), count = node.input(1);
  bool left =
      node.choose<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
  return shiftBits(x, count, left);
}

/// To ONNX, a boolean is a byte.
static Tensor bitCast(Node &node) {
  auto asStored = [&](Type element) {
    return element.isInteger(1) ? node.builder.ops.getI8Type() : element;
  };
  Tensor x = cast(node.input(), asStored(node.input().element()));
  Type to = node.getType("to");
  return cast(node.builder.create<BitcastOp>(x, asStored(to)), to);
}

static Tensor isInf(Node &node) {
  Tensor x = widen(node.input());
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  bool above = node.getFlag("detect_positive");
  bool below = node.getFlag("detect_negative");
  if (above && below)
    return equal(abs(x), kInfinity);
  return above   ? equal(x, kInfinity)
         : below ? equal(x, -kInfinity)
                 : x > kInfinity;
}

static Tensor clip(Node &node) {
  Tensor x = node.input();
  auto bound = [&](Tensor limit) {
    return node.version < 11 ? cast(limit, x.element()) : toScalar(limit);
  };
  if (Tensor low = node.find("min"))
    x = maximum(x, bound(low));
  if (Tensor high = node.find("max"))
    x = minimum(x, bound(high));
  return x;
}

static Tensor prelu(Node &node) {
  Tensor x = node.input(0), slope = node.input(1);
  bool perChannel = node.version < 7 && slope.rank() == 1 && x.rank() > 1 &&
                    slope.extent(0) != 1;
  return leakyRelu(x, perChannel ? alongAxis(slope, x, 1)
                                 : broadcastTo(slope, x.shape()));
}

static Tensor celu(Node &node) {
  float alpha = node.getFloat("alpha");
  Tensor x = node.input(), negative = x < 0;
  return select(negative, (exp(x / alpha) - 1) * alpha, x);
}

/// The bodies of these ops would broadcast their inputs.
static Tensors gatedUnit(Node &node) {
  Tensor gate = node.input(0), value = node.input(1);
  value.requireRank(gate.rank(), "the gated input");
  for (int64_t axis : llvm::seq(gate.rank()))
    node.builder.require(
        Condition::equal(gate.extent(axis), value.extent(axis)),
        {extentOf(gate, axis), extentOf(value, axis)},
        "the inputs must have one shape, but are {0} and {1}",
        toString(gate.shape()), toString(value.shape()));
  return node.expand();
}

static Tensor hardSigmoid(Tensor x, double alpha, double beta) {
  return clamp(x * alpha + beta, 0, 1);
}

static Tensor castTo(Node &node, Type to) {
  bool saturate =
      isa<FloatType>(to) && isNarrow(to) && node.getFlag("saturate");
  auto rounding = Rounding::Nearest;
  if (isa<Float8E8M0FNUType>(to))
    rounding =
        node.choose<Rounding>("round_mode", {{"up", Rounding::Up},
                                             {"down", Rounding::Down},
                                             {"nearest", Rounding::Nearest}});
  return node.builder.create<CastOp>(node.input(), to, saturate, rounding);
}

static void addArithmetic(HandlerTable &table) {
  table["Add"] = binary(operator+);
  table["Sub"] = binary(operator-);
  table["Mul"] = binary(operator*);
  table["Div"] = binary(operator/);
  table["Mod"] = remainder;
  table["Pow"] = [](Node &n) { return power(n.input(), getRightOperand(n)); };
  table["Max"] = variadic(maximum);
  table["Min"] = variadic(minimum);
  table["Sum"] = variadic(operator+);
  table["Mean"] = average;
  table["Neg"] = unary(operator-);
  table["Reciprocal"] = unary([](Tensor x) { return 1 / x; });
  for (auto [op, formula] :
       std::initializer_list<std::pair<StringRef, Tensor (*)(Tensor)>>{
           {"Abs", abs},     {"Acos", acos}, {"Acosh", acosh}, {"Asin", asin},
           {"Asinh", asinh}, {"Atan", atan}, {"Atanh", atanh}, {"Ceil", ceil},
           {"Cos", cos},     {"Cosh", cosh}, {"Erf", erf},     {"Exp", exp},
           {"Floor", floor}, {"Log", log},   {"Round", round}, {"Sign", sign},
           {"Sin", sin},     {"Sinh", sinh}, {"Sqrt", sqrt},   {"Tan", tan},
           {"Tanh", tanh}})
    table[op] = unary(formula);
  table["Expm1"] = unary(expMinusOne);
  table["Log1p"] = unary(logOnePlus);
}

static void addLogic(HandlerTable &table) {
  table["And"] = table["BitwiseAnd"] = binary(operator&);
  table["Or"] = table["BitwiseOr"] = binary(operator|);
  table["Xor"] = table["BitwiseXor"] = binary(operator^);
  table["Not"] = table["BitwiseNot"] = unary(operator~);
  table["BitShift"] = bitShift;
  table["Equal"] = binary(equal);
  table["Less"] = binary(operator<);
  table["LessOrEqual"] = binary(operator<=);
  table["Greater"] = binary(operator>);
  table["GreaterOrEqual"] = binary(operator>=);
  table["IsInf"] = isInf;
  table["IsNaN"] = unary([](Tensor x) { return notEqual(widen(x), widen(x)); });
  table["Where"] = [](Node &n) {
    return select(n.input(0), n.input(1), n.input(2));
  };
}

static void addActivations(HandlerTable &table) {
  table["Celu"] = celu;
  table["Clip"] = clip;
  table["Elu"] = [](Node &n) { return elu(n.input(), n.getFloat("alpha")); };
  table["GeGLU"] = table["SwiGLU"] = gatedUnit;
  table["Gelu"] = [](Node &n) {
    return n.choose<Tensor (*)(Tensor)>(
        "approximate", {{"none", gelu}, {"tanh", geluByTanh}})(n.input());
  };
  table["HardSigmoid"] = [](Node &n) {
    return hardSigmoid(n.input(), n.getFloat("alpha"), n.getFloat("beta"));
  };
  table["HardSwish"] =
      unary([](Tensor x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); });
  table["LeakyRelu"] = [](Node &n) {
    return leakyRelu(n.input(), n.getFloat("alpha"));
  };
  table["Mish"] = unary([](Tensor x) { return x * tanh(softplus(x)); });
  table["PRelu"] = prelu;
  table["Relu"] = unary(relu);
  table["Selu"] = [](Node &n) {
    return elu(n.input(), n.getFloat("alpha")) * n.getFloat("gamma");
  };
  table["Sigmoid"] = unary(sigmoid);
  table["Softplus"] = unary(softplus);
  table["Softsign"] = unary(softsign);
  table["Swish"] = [](Node &n) {
    return n.input() * sigmoid(n.input() * n.getFloat("alpha"));
  };
  table["ThresholdedRelu"] = [](Node &n) {
    return select(n.input() > n.getFloat("alpha"), n.input(), 0);
  };
}

void addElementwiseHandlers(HandlerTable &table) {
  addArithmetic(table);
  addLogic(table);
  addActivations(table);
  table["Cast"] = [](Node &n) { return castTo(n, n.getType("to")); };
  table["CastLike"] = [](Node &n) { return castTo(n, n.input(1).element()); };
  table["BitCast"] = bitCast;
}

} // namespace plumb::onnx_import
