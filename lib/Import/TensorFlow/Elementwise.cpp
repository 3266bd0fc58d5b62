// TensorFlow's elementwise ops.

#include "Node.h"

#include <numbers>

using namespace mlir;

namespace plumb::tf_import {

using Ops = std::initializer_list<StringRef>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

static void addUnary(HandlerTable &table, Ops ops, Tensor (*formula)(Tensor)) {
  addHandler(table, ops, [=](Node &node) { return formula(node.input()); });
}

template <typename Argument>
static void addBinary(HandlerTable &table, Ops ops,
                      Tensor (*formula)(Argument, Argument)) {
  addHandler(table, ops, [=](Node &node) {
    Tensor lhs = node.input(0);
    return formula(lhs, node.input(1));
  });
}

static Tensor atan2(Tensor y, Tensor x) {
  // The reciprocal tells the two zeros apart.
  auto isNegative = [](Tensor z) { return (z < 0) | (1 / z < 0); };
  Tensor a = abs(y), b = abs(x);
  Tensor angle = atan(select(equal(a, b), sign(a), a / b));
  angle = select(isNegative(x), std::numbers::pi - angle, angle);
  return select(isNegative(y), -angle, angle);
}

static Tensor truncateDivide(Tensor x, Tensor y) {
  Tensor quotient = x / y;
  return x.isFloat() ? select(quotient < 0, ceil(quotient), floor(quotient))
                     : quotient;
}

/// TensorFlow limits the count to the width.
template <bool Left>
static Tensor shift(Tensor x, Tensor count) {
  unsigned width = x.element().getIntOrFloatBitWidth();
  return shiftBits(x, clamp(count, 0, width - 1), Left);
}

static Tensor importCast(Node &node) {
  Tensor x = node.input();
  Type to = node.getType("DstT");
  if (node.getFlag("Truncate") && x.isFloat() && isa<FloatType>(to) &&
      to.getIntOrFloatBitWidth() < x.element().getIntOrFloatBitWidth())
    node.builder.refuse({}, "Truncate=true is unsupported");
  return cast(x, to);
}

/// A vector as the condition picks whole rows.
static Tensor selectRows(Node &node) {
  Tensor condition = node.input(0), onTrue = node.input(1);
  if (condition.rank() == 1)
    condition = alongAxis(condition, onTrue, 0);
  return select(condition, onTrue, node.input(2));
}

static Tensor addAll(Node &node) {
  Tensors terms = node.inputs();
  Tensor total = terms.front();
  for (Tensor term : llvm::drop_begin(terms))
    total = total + term;
  return total;
}

static Tensor biasAdd(Node &node) {
  Tensor x = node.input(0);
  auto axis = node.choose<int64_t>("data_format", {{"NHWC", -1}, {"NCHW", 1}});
  return x + alongAxis(node.input(1), x, axis);
}

static Tensor bucketize(Node &node) {
  Tensor x = node.input();
  Type i32 = node.builder.ops.getI32Type();
  Tensor bucket = broadcastTo(node.builder.scalar(i32, 0), x.shape());
  if (!x.isFloat())
    x = cast(x, node.builder.ops.getF32Type());
  for (float boundary : node.getList("boundaries").f())
    bucket = bucket + cast(~(x < boundary), i32);
  return bucket;
}

static void addFunctions(HandlerTable &table) {
  addUnary(table, {"Abs"}, abs);
  addUnary(table, {"Acos"}, acos);
  addUnary(table, {"Acosh"}, acosh);
  addUnary(table, {"Asin"}, asin);
  addUnary(table, {"Asinh"}, asinh);
  addUnary(table, {"Atan"}, atan);
  addUnary(table, {"Atanh"}, atanh);
  addUnary(table, {"Ceil"}, ceil);
  addUnary(table, {"Cos"}, cos);
  addUnary(table, {"Cosh"}, cosh);
  addUnary(table, {"Erf"}, erf);
  addUnary(table, {"Erfc"}, [](Tensor x) { return 1 - erf(x); });
  addUnary(table, {"Exp"}, exp);
  addUnary(table, {"Expm1"}, expMinusOne);
  addUnary(table, {"Floor"}, floor);
  addUnary(table, {"Inv", "Reciprocal"}, [](Tensor x) { return 1 / x; });
  addUnary(table, {"Log"}, log);
  addUnary(table, {"Log1p"}, logOnePlus);
  addUnary(table, {"Neg"}, plumb::operator-);
  addUnary(table, {"Rint", "Round"},
           [](Tensor x) { return x.isFloat() ? round(x) : x; });
  addUnary(table, {"Rsqrt"}, [](Tensor x) { return 1 / sqrt(x); });
  addUnary(table, {"Sign"}, sign);
  addUnary(table, {"Sin"}, sin);
  addUnary(table, {"Sinh"}, sinh);
  addUnary(table, {"Sqrt"}, sqrt);
  addUnary(table, {"Square"}, [](Tensor x) { return x * x; });
  addUnary(table, {"Tan"}, tan);
  addUnary(table, {"Tanh"}, tanh);
  table["Bucketize"] = bucketize;
  table["Cast"] = importCast;
}

static void addArithmetic(HandlerTable &table) {
  auto add = [&](Ops ops, Tensor (*formula)(Tensor, Tensor)) {
    addBinary(table, ops, formula);
  };
  addBinary<Operand>(table, {"Add", "AddV2"}, plumb::operator+);
  addBinary<Operand>(table, {"Sub"}, plumb::operator-);
  addBinary<Operand>(table, {"Mul"}, plumb::operator*);
  addBinary<Operand>(table, {"Div", "RealDiv"}, plumb::operator/);
  addBinary<Operand>(table, {"Mod", "TruncateMod"}, plumb::operator%);
  addBinary<Operand>(table, {"Maximum"}, maximum);
  addBinary<Operand>(table, {"Minimum"}, minimum);
  add({"Atan2"}, atan2);
  add({"FloorDiv"}, floorDivide);
  add({"FloorMod"}, floorMod);
  add({"TruncateDiv"}, truncateDivide);
  add({"Pow"}, [](Tensor x, Tensor y) { return power(x, y); });
  add({"SquaredDifference"}, [](Tensor x, Tensor y) {
    Tensor difference = x - y;
    return difference * difference;
  });
  add({"DivNoNan"},
      [](Tensor x, Tensor y) { return select(equal(y, 0), 0, x / y); });
  add({"MulNoNan"},
      [](Tensor x, Tensor y) { return select(equal(y, 0), 0, x * y); });
  add({"Xdivy"},
      [](Tensor x, Tensor y) { return select(equal(x, 0), 0, x / y); });
  add({"Xlogy"},
      [](Tensor x, Tensor y) { return select(equal(x, 0), 0, x * log(y)); });
  add({"Xlog1py"}, [](Tensor x, Tensor y) {
    return select(equal(x, 0), 0, x * logOnePlus(y));
  });
  add({"LeftShift"}, shift<true>);
  add({"RightShift"}, shift<false>);
  addHandler(table, {"AccumulateNV2", "AddN"}, addAll);
  addHandler(table, {"BiasAdd", "BiasAddV1"}, biasAdd);
  table["ClipByValue"] = [](Node &n) {
    return maximum(minimum(n.input(0), n.input(2)), n.input(1));
  };
}

static void addLogic(HandlerTable &table) {
  addBinary<Operand>(table, {"Equal"}, equal);
  addBinary<Operand>(table, {"NotEqual"}, notEqual);
  addBinary<Operand>(table, {"Less"}, plumb::operator<);
  addBinary<Operand>(table, {"LessEqual"}, plumb::operator<=);
  addBinary<Operand>(table, {"Greater"}, plumb::operator>);
  addBinary<Operand>(table, {"GreaterEqual"}, plumb::operator>=);
  addBinary<Operand>(table, {"BitwiseAnd", "LogicalAnd"}, plumb::operator&);
  addBinary<Operand>(table, {"BitwiseOr", "LogicalOr"}, plumb::operator|);
  addBinary<Operand>(table, {"BitwiseXor"}, plumb::operator^);
  addUnary(table, {"Invert", "LogicalNot"}, plumb::operator~);
  addUnary(table, {"IsFinite"}, [](Tensor x) { return abs(x) < kInfinity; });
  addUnary(table, {"IsInf"}, [](Tensor x) { return equal(abs(x), kInfinity); });
  addUnary(table, {"IsNan"}, [](Tensor x) { return notEqual(x, x); });
  table["ApproximateEqual"] = [](Node &n) {
    return abs(n.input(0) - n.input(1)) < n.getFloat("tolerance", 1e-5F);
  };
  table["Select"] = selectRows;
  table["SelectV2"] = [](Node &n) {
    return select(n.input(0), n.input(1), n.input(2));
  };
}

static void addActivations(HandlerTable &table) {
  addUnary(table, {"Elu"}, [](Tensor x) { return elu(x, 1); });
  addUnary(table, {"Relu"}, relu);
  addUnary(table, {"Relu6"}, [](Tensor x) { return clamp(x, 0, 6); });
  addUnary(table, {"Selu"}, [](Tensor x) {
    return elu(x, 1.6732632423543772) * 1.0507009873554805;
  });
  addUnary(table, {"Sigmoid"}, sigmoid);
  addUnary(table, {"Softplus"}, softplus);
  addUnary(table, {"Softsign"}, softsign);
  table["LeakyRelu"] = [](Node &n) {
    return leakyRelu(n.input(), n.getFloat("alpha", 0.2F));
  };
  table["Prelu"] = [](Node &n) { return leakyRelu(n.input(0), n.input(1)); };
}

void addElementwiseHandlers(HandlerTable &table) {
  addFunctions(table);
  addArithmetic(table);
  addLogic(table);
  addActivations(table);
}

} // namespace plumb::tf_import
