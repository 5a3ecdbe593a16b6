// Lists the data and files that a recording holds besides its calls, so that a user can check them
// before sharing it.
#pragma once

#include "calls/summary.h"
#include "report/text_writer.h"

namespace tfreplay {

// "bundled", "hashed", and so on.
std::string_view FileKindName(FileSeen::Kind kind);
// "python", "iterator", and so on.
std::string_view OutsideKindName(OutsideKind kind);

void AddHoldings(const Summary& summary, std::vector<TextWriter::Row>& rows);

// kChief shows the first few bundled, hashed and listed paths. kAll also shows those that
// TensorFlow only looked at, and the names in folders.
enum class Paths { kChief, kAll };
void WriteFiles(const Summary& summary, Paths paths, TextWriter& out);

}  // namespace tfreplay
