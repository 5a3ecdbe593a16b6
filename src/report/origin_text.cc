#include "report/origin_text.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"

namespace tfreplay {
namespace {

struct ChanceWords {
  std::string_view name;
  std::string_view text;
  std::string_view remedy;
};

// In the order of Chance::Kind.
constexpr std::array<ChanceWords, 7> kChanceWords = {{
    {"unseeded", "has no seed",
     "call keras.utils.set_random_seed or tf.random.set_seed first, or give the op a seed"},
    {"parallel-map",
     "races in a parallel map, whose calls take their turns at it in no fixed order",
     "use a stateless random op with a seed for each element, drop num_parallel_calls, or call "
     "tf.config.experimental.enable_op_determinism()"},
    {"unordered-dataset", "gives its elements in no fixed order",
     "set deterministic=True, or call tf.config.experimental.enable_op_determinism()"},
    {"race", "is both read and changed by one call, in no fixed order",
     "order the two with a control dependency, or read it in a call of its own"},
    {"clock", "reads the clock", "feed the time instead"},
    {"python", "runs Python code, whose recorded results stood in for it",
     "record the program twice, and run `tfreplay diff` on the two files"},
    {"keras-seed",
     "has a seed that Keras drew from Python's `random`, which does not seem to be seeded",
     "call keras.utils.set_random_seed first; tf.random.set_seed and np.random.seed do not reach "
     "it"},
}};

std::string AtIndex(const std::vector<int64_t>& index) {
  return index.empty() ? "" : fmt::format(", at [{}]", fmt::join(index, ", "));
}

}  // namespace

void WriteDataOrigin(const Explanation& found, const Culprit& culprit, const NanTrace& trace,
                     const DataOrigin& data, TextWriter& out) {
  std::string place = AtIndex(data.index);
  if (data.line) place = fmt::format(", at line {} of {}", *data.line, data.file);
  if (data.record) place = fmt::format(", in record {} (from 0) of {}", *data.record, data.file);
  const bool is_sure = data.candidates == 1;
  out.Line(fmt::format("call {}: the {} came with the {}data{}{}", Number(found.call), trace.made,
                       found.step > 0 ? "training " : "", is_sure ? place : "",
                       found.step > 0 ? fmt::format("; step {} took it", found.step) : ""));
  if (data.candidates > 1)
    out.Line(fmt::format("{} places in the data fit{}", data.candidates,
                         place.empty() ? "" : "; the first is" + place.substr(1)),
             2);
  if (!data.holder.empty())
    out.Line(fmt::format("that is in the array that call {} gave to {}{}", Number(data.call),
                         data.holder, data.source_line.empty() ? "" : ", at " + data.source_line),
             2);
  if (data.candidates == 0)
    out.Line("no recorded array or file holds it, so Python code or a dataset's function made it",
             2);
  out.Line(fmt::format("it entered the call through {} ({}){}", culprit.node, culprit.op,
                       AtIndex(data.index_in_call)),
           2);
}

std::string_view ChanceName(Chance::Kind kind) {
  return kChanceWords.at(static_cast<size_t>(kind)).name;
}
std::string_view ChanceText(Chance::Kind kind) {
  return kChanceWords.at(static_cast<size_t>(kind)).text;
}
std::string_view RemedyFor(Chance::Kind kind) {
  return kChanceWords.at(static_cast<size_t>(kind)).remedy;
}

void WriteChances(const std::vector<Chance>& chances, size_t most, TextWriter& out) {
  if (chances.empty()) return;
  out.Line("sources of chance that the recording pinned, in the order of their first effects", 2);
  for (size_t i = 0; i < std::min(most, chances.size()); ++i) {
    const Chance& one = chances[i];
    out.Line(fmt::format("from call {} on, {} ({}) {}", Number(one.first_effect), one.node, one.op,
                         ChanceText(one.kind)),
             4);
    if (!one.source_line.empty()) out.Line("written at " + one.source_line, 6);
    out.Labelled("remedy", std::string(RemedyFor(one.kind)), 6);
  }
  if (chances.size() > most) out.Omitted(fmt::format("{} more", chances.size() - most), 4);
}

}  // namespace tfreplay
