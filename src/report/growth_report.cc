#include "report/growth_report.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tfreplay {
namespace {

struct ChangeWords {
  std::string_view name;
  std::string_view reason;
  std::string_view remedy;
};

ChangeWords WordsFor(Retracing::Change change) {
  using enum Retracing::Change;
  if (change == kInput)
    return {"shape", "an input's shape or type changes: ",
            "give it an input_signature with None for that size, or reduce_retracing=True, or pad "
            "the input"};
  if (change == kConstant)
    return {"python-value", "a Python value changes, and each trace holds it as the constant ",
            "pass that value as a tensor"};
  if (change == kOps)
    return {"graph",
            "its ops change, as when a Python argument sets a loop's length or picks a branch",
            "pass that argument as a tensor"};
  return {"new-function",
          "the traces are alike, so the function, its model or a Python argument is new each time",
          "make the tf.function and the model once, outside the loop"};
}

std::string ReasonFor(const Retracing& retracing) {
  return std::string(WordsFor(retracing.change).reason) + retracing.example;
}

Json RetracingJson(const Retracing& one) {
  const ChangeWords words = WordsFor(one.change);
  return {{"function", one.function},
          {"traces", one.traces},
          {"change", words.name},
          {"reason", ReasonFor(one)},
          {"remedy", words.remedy},
          {"cost_us", Microseconds(one.cost_ns)},
          {"source", OrNull(one.source_line)}};
}

Json MemoryPointJson(const MemoryPoint& point) {
  return {{"call", Number(point.call)}, {"bytes", point.bytes}};
}

}  // namespace

Json GrowthJson(const Growth& growth) {
  return {{"retracing", ListOf(growth.retracings, RetracingJson)},
          {"memory",
           {{"points", ListOf(growth.memory, MemoryPointJson)},
            {"leak_bytes_per_call", OrNull(growth.LeakPerCall())}}}};
}

void WriteGrowth(const Growth& growth, TextWriter& out) {
  for (const Retracing& one : growth.retracings) {
    out.Line();
    out.Labelled("retracing", fmt::format("{} was traced {} times, which cost up to {}",
                                          one.function, one.traces, DurationText(one.cost_ns)));
    if (!one.source_line.empty()) out.Line("called at " + one.source_line, 2);
    out.Line(ReasonFor(one), 2);
    out.Labelled("remedy", std::string(WordsFor(one.change).remedy), 2);
  }
  if (growth.memory.size() < 2) return;
  const auto text = [](const MemoryPoint& point) {
    return fmt::format("{} at call {}", ByteText(point.bytes), Number(point.call));
  };
  const std::optional<double> leak = growth.LeakPerCall();
  out.Line();
  out.Labelled("memory", fmt::format("the recorded process had {}, and {}{}",
                                     text(growth.memory.front()), text(growth.memory.back()),
                                     leak ? fmt::format("; it keeps growing, by {} a call",
                                                        ByteText(static_cast<uint64_t>(*leak)))
                                          : ""));
}

}  // namespace tfreplay
