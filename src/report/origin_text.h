// Words the answers of `explain` that lie outside any op: the program's data, and chance.
#pragma once

#include "explain/explanation.h"
#include "report/text_writer.h"

namespace tfreplay {

// Writes the headline too.
void WriteDataOrigin(const Explanation& found, const Culprit& culprit, const NanTrace& trace,
                     const DataOrigin& data, TextWriter& out);

// "unseeded", "parallel-map", and so on.
std::string_view ChanceName(Chance::Kind kind);
// What the op does, as the end of a sentence that starts with its name.
std::string_view ChanceText(Chance::Kind kind);
std::string_view RemedyFor(Chance::Kind kind);
void WriteChances(const std::vector<Chance>& chances, size_t most, TextWriter& out);

}  // namespace tfreplay
