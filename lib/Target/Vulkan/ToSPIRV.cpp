// Converts kernels on flat buffers to SPIR-V.
//
// Upstream's patterns take the arithmetic and the control flow. Its way with
// functions and memory needs static strides and a descriptor for each buffer,
// so that part is here: arguments are push constants, and buffers are pointers.

#include "ToSPIRV.h"

#include "plumb/Runtime/DeviceProgram.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/SPIRV/Serialization.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace plumb;
using spirv::Capability;
using spirv::StorageClass;
using Values = SmallVector<Value>;

/// Workgroup memory is an array of vectors of so many elements.
static constexpr int64_t kSharedWidth = 4;

namespace {
class ModuleWriter {
public:
  explicit ModuleWriter(Location loc);
  void addKernel(gpu::GPUFuncOp kernel);
  FailureOr<vulkan::Binary> finish();

private:
  void require(Capability capability, const std::string &feature);
  void requireType(Type type, bool isStored);

  Value constant(int64_t value) {
    return spirv::ConstantOp::create(builder, builder.getI32Type(),
                                     builder.getI32IntegerAttr(value));
  }
  Value cast(Value value, Type type) {
    return arith::IndexCastOp::create(builder, type, value);
  }
  Value getAddress(spirv::GlobalVariableOp variable);
  Value addGlobal(Type type, StorageClass storage, const Twine &name);
  Value load(Value pointer);
  void store(Value value, Value pointer);

  void readArguments(gpu::GPUFuncOp kernel);
  Values locate(Value buffer, Value index, Type type);
  Value readElements(Value buffer, Value index, Type type);
  void writeElements(Value value, Value buffer, Value index);
  Value readBuiltin(spirv::GlobalVariableOp variable, gpu::Dimension axis);
  Value copySign(Value size, Value sign);
  Value extendSign(Value integer);
  Value roundToEven(Value number);
  std::optional<Values> convert(Operation *op);

  ImplicitLocOpBuilder builder;
  OwningOpRef<spirv::ModuleOp> module;
  spirv::GlobalVariableOp threadId, groupId;
  llvm::SetVector<Capability> capabilities;
  std::set<std::string> features;

  // Of the kernel at hand.
  DenseMap<Value, Value> pointers;
  llvm::SetVector<Attribute> interface;
  std::set<int32_t> floatWidths;
};
} // namespace

static int64_t countBytes(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * countBytes(vector.getElementType());
  return isa<spirv::PointerType>(type) ? sizeof(uint64_t)
                                       : type.getIntOrFloatBitWidth() / 8;
}

/// A block with a member in each word of 8 bytes.
static Type getBlockType(ArrayRef<Type> members) {
  SmallVector<uint32_t> offsets;
  for (size_t word : llvm::seq(members.size()))
    offsets.push_back(word * sizeof(uint64_t));
  return spirv::StructType::get(
      members, offsets, {},
      {{spirv::Decoration::Block, UnitAttr::get(members[0].getContext())}});
}

static Type getPointerType(ArrayRef<Type> members) {
  return spirv::PointerType::get(getBlockType(members),
                                 StorageClass::PhysicalStorageBuffer);
}

static Type getBufferType(Type element) {
  return getPointerType(
      spirv::RuntimeArrayType::get(element, countBytes(element)));
}

ModuleWriter::ModuleWriter(Location loc) : builder(loc, loc.getContext()) {
  loc.getContext()->loadDialect<spirv::SPIRVDialect>();
  module = spirv::ModuleOp::create(
      builder, spirv::AddressingModel::PhysicalStorageBuffer64,
      spirv::MemoryModel::GLSL450);
  capabilities.insert(Capability::Shader);
  capabilities.insert(Capability::PhysicalStorageBufferAddresses);
  builder.setInsertionPointToEnd(module->getBody());
  Type ids = spirv::PointerType::get(VectorType::get(3, builder.getI32Type()),
                                     StorageClass::Input);
  threadId = spirv::GlobalVariableOp::create(builder, ids, "thread",
                                             spirv::BuiltIn::LocalInvocationId);
  groupId = spirv::GlobalVariableOp::create(builder, ids, "group",
                                            spirv::BuiltIn::WorkgroupId);
}

void ModuleWriter::require(Capability capability, const std::string &feature) {
  capabilities.insert(capability);
  features.insert(feature);
}

void ModuleWriter::requireType(Type type, bool isStored) {
  type = getElementTypeOrSelf(type);
  if (!type.isIntOrFloat())
    return;
  unsigned bits = type.getIntOrFloatBitWidth();
  std::string name =
      (type.isInteger() ? "Int" : "Float") + std::to_string(bits);
  if (std::optional<Capability> capability = spirv::symbolizeCapability(name))
    require(*capability, "shader" + name);
  if (isStored && bits < 32)
    require(bits == 8 ? Capability::StorageBuffer8BitAccess
                      : Capability::StorageBuffer16BitAccess,
            "storageBuffer" + std::to_string(bits) + "BitAccess");
  if (type.isInteger())
    return;
  floatWidths.insert(int32_t(bits));
  require(Capability::SignedZeroInfNanPreserve,
          "shaderSignedZeroInfNanPreserve" + name);
  if (bits == 16)
    require(Capability::RoundingModeRTE, "shaderRoundingModeRTE" + name);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value ModuleWriter::getAddress(spirv::GlobalVariableOp variable) {
  interface.insert(SymbolRefAttr::get(variable));
  return spirv::AddressOfOp::create(builder, variable);
}

Value ModuleWriter::addGlobal(Type type, StorageClass storage,
                              const Twine &name) {
  OpBuilder top(threadId);
  return getAddress(spirv::GlobalVariableOp::create(
      top, builder.getLoc(), spirv::PointerType::get(type, storage),
      name.str()));
}

/// An access through a physical pointer has to state its alignment.
static std::pair<spirv::MemoryAccessAttr, IntegerAttr>
getAlignment(Builder &builder, Value pointer) {
  auto type = cast<spirv::PointerType>(pointer.getType());
  if (type.getStorageClass() != StorageClass::PhysicalStorageBuffer)
    return {};
  return {
      builder.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::Aligned),
      builder.getI32IntegerAttr(countBytes(type.getPointeeType()))};
}

Value ModuleWriter::load(Value pointer) {
  auto [access, alignment] = getAlignment(builder, pointer);
  return spirv::LoadOp::create(builder, pointer, access, alignment);
}

void ModuleWriter::store(Value value, Value pointer) {
  auto [access, alignment] = getAlignment(builder, pointer);
  spirv::StoreOp::create(builder, pointer, value, access, alignment);
}

void ModuleWriter::readArguments(gpu::GPUFuncOp kernel) {
  SmallVector<Type> members;
  for (Type type : kernel.getArgumentTypes()) {
    auto buffer = dyn_cast<MemRefType>(type);
    requireType(type, /*isStored=*/true);
    members.push_back(buffer ? getBufferType(buffer.getElementType()) : type);
  }
  auto readMember = [&](Value block, int64_t member) {
    return load(spirv::AccessChainOp::create(builder, block, constant(member)));
  };
  bool isPushed = members.size() <= runtime::kMaxPushedWords;
  Value block = addGlobal(
      isPushed ? getBlockType(members) : getBlockType(getPointerType(members)),
      StorageClass::PushConstant, kernel.getName() + "_arguments");
  if (!isPushed)
    block = readMember(block, 0);

  for (BlockArgument argument : kernel.front().getArguments()) {
    size_t position = argument.getArgNumber();
    auto buffer = dyn_cast<MemRefType>(argument.getType());
    if (!buffer)
      argument.replaceAllUsesWith(readMember(block, position));
    else if (position < members.size())
      pointers[argument] = readMember(block, position);
    else
      pointers[argument] = addGlobal(
          spirv::ArrayType::get(
              VectorType::get(kSharedWidth, buffer.getElementType()),
              llvm::divideCeilSigned(buffer.getNumElements(), kSharedWidth)),
          StorageClass::Workgroup,
          kernel.getName() + "_shared" + Twine(position));
  }
}

/// A pointer to the scalar or the vector of `type` at `index`. Workgroup memory
/// cannot be seen as another type, so there a short vector has one for each
/// element.
Values ModuleWriter::locate(Value buffer, Value index, Type type) {
  auto vector = dyn_cast<VectorType>(type);
  int64_t width = vector ? vector.getNumElements() : 1;
  Value base = pointers.at(buffer), at = cast(index, builder.getI32Type());
  if (llvm::cast<MemRefType>(buffer.getType()).getMemorySpace()) {
    Value whole = spirv::UDivOp::create(builder, at, constant(kSharedWidth));
    if (width == kSharedWidth)
      return {spirv::AccessChainOp::create(builder, base, whole)};
    Value first = spirv::UModOp::create(builder, at, constant(kSharedWidth));
    return llvm::map_to_vector<6>(llvm::seq(width), [&](int64_t step) -> Value {
      Value lane = spirv::IAddOp::create(builder, first, constant(step));
      return spirv::AccessChainOp::create(builder, base, {whole, lane});
    });
  }
  if (vector) {
    base = spirv::BitcastOp::create(builder, getBufferType(vector), base);
    at = spirv::UDivOp::create(builder, at, constant(width));
  }
  return {spirv::AccessChainOp::create(builder, base, {constant(0), at})};
}

Value ModuleWriter::readElements(Value buffer, Value index, Type type) {
  Values parts = locate(buffer, index, type);
  for (Value &part : parts)
    part = load(part);
  return parts.size() == 1
             ? parts.front()
             : spirv::CompositeConstructOp::create(builder, type, parts);
}

void ModuleWriter::writeElements(Value value, Value buffer, Value index) {
  Values places = locate(buffer, index, value.getType());
  for (auto [step, place] : llvm::enumerate(places))
    store(places.size() == 1 ? value
                             : spirv::CompositeExtractOp::create(builder, value,
                                                                 int32_t(step)),
          place);
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

Value ModuleWriter::readBuiltin(spirv::GlobalVariableOp variable,
                                gpu::Dimension axis) {
  return cast(spirv::CompositeExtractOp::create(
                  builder, load(getAddress(variable)), int32_t(axis)),
              builder.getIndexType());
}

static bool mayContract(Operation *op) {
  return arith::bitEnumContainsAll(
      cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr().getValue(),
      arith::FastMathFlags::contract);
}

/// Upstream leaves the results of a loop that never runs undefined.
static void keepInitialValues(ImplicitLocOpBuilder &builder, scf::ForOp loop) {
  builder.setInsertionPointAfter(loop);
  for (auto [result, initial] :
       llvm::zip(loop.getResults(), loop.getInitArgs())) {
    Value runs =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                              loop.getLowerBound(), loop.getUpperBound());
    auto kept = arith::SelectOp::create(builder, runs, result, initial);
    result.replaceAllUsesExcept(kept, kept);
  }
}

/// Upstream's takes no `f64`.
Value ModuleWriter::copySign(Value size, Value sign) {
  IntegerType type =
      builder.getIntegerType(size.getType().getIntOrFloatBitWidth());
  requireType(type, /*isStored=*/false);
  auto take = [&](Value number, const APInt &mask) -> Value {
    return arith::AndIOp::create(
        builder, arith::BitcastOp::create(builder, type, number),
        arith::ConstantOp::create(builder, IntegerAttr::get(type, mask)));
  };
  APInt mask = APInt::getSignMask(type.getWidth());
  Value rest = take(size, ~mask);
  return arith::BitcastOp::create(
      builder, size.getType(),
      arith::OrIOp::create(builder, rest, take(sign, mask)));
}

/// To 64 bits, by halves: lavapipe 22 gets it wrong when it compares the result
/// of `OpSConvert` with a constant.
Value ModuleWriter::extendSign(Value integer) {
  Type i32 = builder.getI32Type();
  if (integer.getType().isIndex())
    integer = cast(integer, i32);
  else if (integer.getType() != i32)
    integer = arith::ExtSIOp::create(builder, i32, integer);
  Value sign = arith::ShRSIOp::create(builder, integer, constant(31));
  return spirv::BitcastOp::create(
      builder, builder.getI64Type(),
      spirv::CompositeConstructOp::create(builder, VectorType::get(2, i32),
                                          ValueRange{integer, sign}));
}

/// For `f64`, which lavapipe 22 rounds wrongly. From 2^52 on there are no
/// fractions, so adding that rounds.
Value ModuleWriter::roundToEven(Value number) {
  Value limit =
      arith::ConstantOp::create(builder, builder.getF64FloatAttr(0x1p52));
  Value size = math::AbsFOp::create(builder, number);
  Value whole = arith::SubFOp::create(
      builder, arith::AddFOp::create(builder, size, limit), limit);
  Value isSmall =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, size, limit);
  return arith::SelectOp::create(builder, isSmall, copySign(whole, number),
                                 number);
}

/// What replaces the results of `op`, unless it is left to upstream.
std::optional<Values> ModuleWriter::convert(Operation *op) {
  using Result = std::optional<Values>;
  return TypeSwitch<Operation *, Result>(op)
      .Case<memref::LoadOp, vector::LoadOp>([&](auto read) {
        return Values{readElements(op->getOperand(0), read.getIndices()[0],
                                   read.getType())};
      })
      .Case<memref::StoreOp, vector::StoreOp>([&](auto write) {
        writeElements(op->getOperand(0), op->getOperand(1),
                      write.getIndices()[0]);
        return Values();
      })
      .Case([&](vector::ToElementsOp split) {
        Values elements;
        for (int32_t step : llvm::seq<int32_t>(op->getNumResults()))
          elements.push_back(spirv::CompositeExtractOp::create(
              builder, split.getSource(), step));
        return elements;
      })
      .Case([&](vector::FromElementsOp join) {
        return Values{spirv::CompositeConstructOp::create(
            builder, join.getType(), join.getElements())};
      })
      .Case([&](gpu::ThreadIdOp id) {
        return Values{readBuiltin(threadId, id.getDimension())};
      })
      .Case([&](gpu::BlockIdOp id) {
        return Values{readBuiltin(groupId, id.getDimension())};
      })
      .Case([&](gpu::BarrierOp) {
        spirv::ControlBarrierOp::create(
            builder, spirv::Scope::Workgroup, spirv::Scope::Workgroup,
            spirv::MemorySemantics::WorkgroupMemory |
                spirv::MemorySemantics::AcquireRelease);
        return Values();
      })
      .Case([&](gpu::ShuffleOp shuffle) {
        capabilities.insert(Capability::GroupNonUniformShuffle);
        return Values{
            spirv::GroupNonUniformShuffleXorOp::create(
                builder, spirv::Scope::Subgroup, shuffle.getValue(),
                shuffle.getOffset()),
            arith::ConstantOp::create(builder, builder.getBoolAttr(true))};
      })
      .Case([&](gpu::ReturnOp) {
        spirv::ReturnOp::create(builder);
        return Values();
      })
      .Case([&](scf::ForOp loop) {
        keepInitialValues(builder, loop);
        return std::nullopt;
      })
      .Case([&](arith::RemSIOp rest) {
        // Upstream goes by absolute values, and the least integer has none.
        Value lhs = rest.getLhs(), rhs = rest.getRhs();
        Value quotient = arith::DivSIOp::create(builder, lhs, rhs);
        return Values{arith::SubIOp::create(
            builder, lhs, arith::MulIOp::create(builder, quotient, rhs))};
      })
      .Case<arith::ExtSIOp, arith::IndexCastOp>([&](auto widen) -> Result {
        if (!widen.getType().isInteger(64) ||
            widen.getIn().getType().isInteger(1))
          return std::nullopt;
        return Values{extendSign(widen.getIn())};
      })
      .Case([&](math::RoundEvenOp round) -> Result {
        if (!round.getType().isF64())
          return std::nullopt;
        return Values{roundToEven(round.getOperand())};
      })
      .Case([&](math::CopySignOp copy) {
        return Values{copySign(copy.getLhs(), copy.getRhs())};
      })
      .Case([&](arith::AddFOp sum) -> Result {
        for (unsigned side : {1, 0})
          if (auto product =
                  op->getOperand(side).getDefiningOp<arith::MulFOp>();
              product && mayContract(product) && mayContract(sum))
            return Values{spirv::GLFmaOp::create(
                builder, sum.getType(), product.getLhs(), product.getRhs(),
                op->getOperand(1 - side))};
        return std::nullopt;
      })
      .Default([](Operation *) { return std::nullopt; });
}

void ModuleWriter::addKernel(gpu::GPUFuncOp kernel) {
  pointers.clear();
  interface.clear();
  floatWidths.clear();
  builder.setLoc(kernel.getLoc());
  builder.setInsertionPointToEnd(module->getBody());
  auto function = spirv::FuncOp::create(builder, kernel.getName(),
                                        builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);
  readArguments(kernel);
  body->getOperations().splice(body->end(), kernel.front().getOperations());

  function.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      requireType(type, /*isStored=*/false);
    builder.setInsertionPoint(op);
    if (std::optional<Values> results = convert(op)) {
      op->replaceAllUsesWith(*results);
      op->erase();
    }
  });
  function.walk([](arith::MulFOp product) {
    if (product->use_empty())
      product.erase();
  });

  builder.setInsertionPointAfter(function);
  spirv::EntryPointOp::create(builder, spirv::ExecutionModel::GLCompute,
                              function, interface.getArrayRef());
  auto addMode = [&](spirv::ExecutionMode mode, ArrayRef<int32_t> operands) {
    spirv::ExecutionModeOp::create(builder, function, mode, operands);
  };
  addMode(spirv::ExecutionMode::LocalSize, *kernel.getKnownBlockSize());
  for (int32_t bits : floatWidths)
    addMode(spirv::ExecutionMode::SignedZeroInfNanPreserve, bits);
  if (floatWidths.contains(16))
    addMode(spirv::ExecutionMode::RoundingModeRTE, 16);
}

FailureOr<vulkan::Binary> ModuleWriter::finish() {
  MLIRContext *context = builder.getContext();
  module->setVceTripleAttr(spirv::VerCapExtAttr::get(
      spirv::Version::V_1_5, capabilities.getArrayRef(), {}, context));
  auto environment = spirv::TargetEnvAttr::get(
      module->getVceTripleAttr(), spirv::getDefaultResourceLimits(context));
  SPIRVTypeConverter types(environment);
  RewritePatternSet patterns(context);
  ScfToSPIRVContext loops;
  arith::populateArithToSPIRVPatterns(types, patterns);
  populateMathToSPIRVPatterns(types, patterns);
  populateSCFToSPIRVPatterns(types, loops, patterns);
  if (failed(applyFullConversion(*module,
                                 *SPIRVConversionTarget::get(environment),
                                 std::move(patterns))))
    return failure();

  // A driver may otherwise regroup sums, and the math functions round by adding
  // a constant and taking it away again.
  module->walk([&](Operation *op) {
    if (isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp, spirv::FDivOp,
            spirv::GLFmaOp>(op))
      op->setAttr("no_contraction", builder.getUnitAttr());
  });
  vulkan::Binary binary{{}, std::move(features)};
  if (failed(spirv::serialize(*module, binary.words)))
    return failure();
  return binary;
}

FailureOr<vulkan::Binary>
vulkan::convertToSPIRV(ArrayRef<gpu::GPUFuncOp> kernels) {
  ModuleWriter writer(kernels.front()->getLoc());
  for (gpu::GPUFuncOp kernel : kernels)
    writer.addKernel(kernel);
  return writer.finish();
}
