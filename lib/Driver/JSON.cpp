// Writes findings and reports as JSON.

#include "plumb/Driver/JSON.h"

#include "plumb/Support/Text.h"

#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace plumb;

namespace {
class Writer {
public:
  template <typename T>
  static std::string toString(const T &value) {
    std::string text;
    llvm::raw_string_ostream os(text);
    Writer(os).write(value);
    return text;
  }

private:
  explicit Writer(raw_ostream &os) : out(os, /*IndentSize=*/2) {}

  template <typename T>
  void field(StringRef key, const T &value) {
    out.attributeBegin(key);
    write(value);
    out.attributeEnd();
  }
  /// Null if it is empty.
  void optionalField(StringRef key, const std::string &text) {
    text.empty() ? out.attribute(key, nullptr) : field(key, text);
  }

  template <typename T>
  void write(const std::vector<T> &all) {
    out.array([&] {
      for (const T &each : all)
        write(each);
    });
  }
  /// JSON has no way to hold bytes that are not UTF-8.
  void write(const std::string &text) {
    out.value(llvm::json::isUTF8(text) ? text : escape(text));
  }
  void write(int64_t number) { out.value(number); }
  void write(const TraceStep &step);
  void write(const Finding::Note &note);
  void write(const Edit &edit);
  void write(const Remedy &remedy);
  void write(const Finding &finding);
  void write(const runtime::Dim &dim);
  void write(const Outcome &outcome);
  void write(const runtime::TensorSpec &spec) {
    out.object([&] { addFields(spec); });
  }
  void write(const InnerTensor &tensor);

  void addFields(const runtime::TensorSpec &spec);
  void addFields(std::monostate) {}
  void addFields(const CheckReport &report);
  void addFields(const std::vector<InnerTensor> &all) { field("tensors", all); }
  void addFields(const runtime::Metadata &metadata);

  llvm::json::OStream out;
};
} // namespace

//===----------------------------------------------------------------------===//
// Findings
//===----------------------------------------------------------------------===//

void Writer::write(const TraceStep &step) {
  out.object([&] {
    field("node", step.name);
    field("op", step.kind);
    field("value", step.value);
    optionalField("type", step.type);
    out.attribute("axis",
                  step.axis < 0 ? std::nullopt : std::optional(step.axis));
    out.attribute("changes", step.changes);
    out.attribute("skipped", step.skipped);
  });
}

void Writer::write(const Finding::Note &note) {
  out.object([&] {
    field("message", note.message);
    field("trace", note.trace);
  });
}

void Writer::write(const Edit &edit) {
  out.object([&] {
    field("node", edit.target);
    switch (edit.kind) {
    case Edit::Kind::SliceBounds:
      out.attribute("axis", edit.axis);
      out.attribute("start", edit.values[0]);
      return out.attribute("end", edit.values[1]);
    case Edit::Kind::ReshapeShape:
      return field("shape", edit.values);
    case Edit::Kind::ElementType:
      return field("type", edit.elementType);
    }
  });
}

void Writer::write(const Remedy &remedy) {
  out.object([&] {
    field("message", remedy.message);
    field("flags", remedy.flags);
    field("edits", remedy.edits);
  });
}

void Writer::write(const Finding &finding) {
  out.object([&] {
    out.attribute("code", getName(finding.code));
    optionalField("node", finding.node);
    optionalField("op", finding.kind);
    // The position in a file of MLIR has no field of its own.
    field("message", finding.kind.empty() ? finding.place + finding.message
                                          : finding.message);
    field("notes", finding.notes);
    field("remedies", finding.remedies);
  });
}

//===----------------------------------------------------------------------===//
// Reports
//===----------------------------------------------------------------------===//

void Writer::write(const runtime::Dim &dim) {
  const auto *symbol = std::get_if<std::string>(&dim);
  if (symbol && symbol->empty())
    return out.value(nullptr);
  std::visit([&](const auto &value) { write(value); }, dim);
}

void Writer::addFields(const runtime::TensorSpec &spec) {
  field("name", spec.name);
  field("type", std::string(runtime::toString(spec.type)));
  field("shape", spec.dims);
  if (!spec.container.empty())
    field("container", spec.container);
}

void Writer::write(const InnerTensor &tensor) {
  out.object([&] {
    if (tensor.isKnown) {
      addFields(tensor.spec);
    } else {
      field("name", tensor.spec.name);
      out.attribute("type", nullptr);
      out.attribute("shape", nullptr);
    }
    field("op", tensor.kind);
  });
}

void Writer::addFields(const CheckReport &report) {
  field("inputs", report.signature.inputs);
  field("outputs", report.signature.results);
  field("requirements", report.requirements);
  out.attribute("parameters", report.parameters);
  out.attribute("flops", report.flops.count);
  field("flops_text", report.flops.text);
  if (report.placement) {
    field("device_kernels", report.placement->kernels);
    field("host_nodes", report.placement->hostNodes);
  }
}

void Writer::addFields(const runtime::Metadata &metadata) {
  field("inputs", metadata.signature.inputs);
  field("outputs", metadata.signature.results);
  field("target", metadata.target);
  field("architecture", metadata.architecture);
  field("features", metadata.features);
  field("flags", metadata.source.flags);
  field("source", metadata.source.name);
  optionalField("blake3", metadata.source.hash);
}

void Writer::write(const Outcome &outcome) {
  out.object([&] {
    field("errors", outcome.errors);
    field("warnings", outcome.warnings);
    std::visit([&](const auto &result) { addFields(result); }, outcome.result);
  });
}

std::string plumb::toJSON(const Outcome &outcome) {
  return Writer::toString(outcome);
}

std::string plumb::toJSON(ArrayRef<Finding> findings) {
  return Writer::toString(findings.vec());
}
