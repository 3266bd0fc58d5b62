// The syntax of `#plumb.extents`, and its use as a tensor's encoding.

#include "ExtentSize.h"
#include "OpSupport.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace plumb;

static ParseResult parseList(AsmParser &parser, AsmParser::Delimiter delimiter,
                             Shape &extents) {
  return parser.parseCommaSeparatedList(
      delimiter, [&] { return parseExtent(parser, extents.emplace_back()); });
}

static ParseResult requireFit(AsmParser &parser, const Extent &extent) {
  if (isWithin(extent, kMaxExtentSize))
    return success();
  return parser.emitError(parser.getCurrentLocation())
         << "the extent is past the limit of " << kMaxExtentSize
         << " symbols and operations";
}

static ParseResult parseUnsigned(AsmParser &parser, Extent &result) {
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parseExtent(parser, result) || parser.parseRParen());

  int64_t value = 0;
  if (OptionalParseResult integer = parser.parseOptionalInteger(value);
      integer.has_value()) {
    result = value;
    return *integer;
  }
  if (std::string name; succeeded(parser.parseOptionalString(&name))) {
    result = Extent::symbol(name);
    return success();
  }

  SMLoc loc = parser.getCurrentLocation();
  StringRef word;
  if (parser.parseOptionalKeyword(&word))
    return parser.emitError(loc, "expected an extent");
  auto kind = llvm::StringSwitch<Atom::Kind>(word)
                  .Case("min", Atom::Kind::Min)
                  .Case("max", Atom::Kind::Max)
                  .Case("broadcast", Atom::Kind::Broadcast)
                  .Default(Atom::Kind::Symbol);
  if (kind == Atom::Kind::Symbol) {
    result = Extent::symbol(word);
    return success();
  }
  Shape operands;
  if (parseList(parser, AsmParser::Delimiter::Paren, operands))
    return failure();
  if (operands.empty())
    return parser.emitError(loc) << word << " needs an operand";
  result = combine(kind, operands);
  return success();
}

static ParseResult parseFactor(AsmParser &parser, Extent &result) {
  int64_t sign = 1;
  while (succeeded(parser.parseOptionalMinus()))
    sign = -sign;
  if (parseUnsigned(parser, result))
    return failure();
  result *= sign;
  return success();
}

static ParseResult parseProduct(AsmParser &parser, Extent &result) {
  if (parseFactor(parser, result))
    return failure();
  while (true) {
    bool divide = succeeded(parser.parseOptionalKeyword("floordiv"));
    if (!divide && failed(parser.parseOptionalStar()))
      return success();
    Extent rhs;
    if (parseFactor(parser, rhs))
      return failure();
    result = divide ? floorDiv(result, rhs) : result * rhs;
    if (requireFit(parser, result))
      return failure();
  }
}

ParseResult plumb::parseExtent(AsmParser &parser, Extent &result) {
  if (parseProduct(parser, result))
    return failure();
  while (true) {
    bool subtract = succeeded(parser.parseOptionalMinus());
    if (!subtract && failed(parser.parseOptionalPlus()))
      return success();
    Extent rhs;
    if (parseProduct(parser, rhs))
      return failure();
    result += subtract ? -rhs : rhs;
    if (requireFit(parser, result))
      return failure();
  }
}

Attribute ExtentsAttr::parse(AsmParser &parser, Type) {
  Shape extents;
  if (parseList(parser, AsmParser::Delimiter::LessGreater, extents))
    return {};
  return get(parser.getContext(), extents);
}

void ExtentsAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getExtents(), printer.getStream());
  printer << '>';
}

LogicalResult ExtentsAttr::verifyEncoding(
    ArrayRef<int64_t> shape, Type,
    function_ref<InFlightDiagnostic()> emitError) const {
  if (shape.size() != getExtents().size())
    return emitError() << "the encoding has " << getExtents().size()
                       << " extents, but the tensor has rank " << shape.size();
  for (auto [size, extent] : llvm::zip(shape, getExtents()))
    if (size != extent.getConstant().value_or(ShapedType::kDynamic))
      return emitError() << "the extent " << extent.str() << " must be written "
                         << (extent.isConstant() ? extent.str() : "?")
                         << " in the tensor's shape";
  if (ShapedType::isStaticShape(shape))
    return emitError() << "a static tensor has no encoding";
  return success();
}
