#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "calls/cut.h"
#include "cli/shared_flags.h"
#include "cli/terminal.h"
#include "format/recording_writer.h"
#include "format/stock_log_writer.h"
#include "report/json.h"
#include "source/source.h"

namespace tfreplay::cli {
namespace {

class ConvertCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "convert",
        "Write a source as a recording, a stock log or JSON Lines",
        "A stock log holds no settings, versions, threads or error codes.\n\n"
        "Example:\n  tfreplay convert replay.log --to tfreplay -o run.tfreplay",
        {SourceFlag(&source_),
         {"--to", "FORMAT", &format_, "tfreplay, stock-log or jsonl"},
         {"-o,--output", "FILE", &output_, "The file to write"},
         calls_.Describe("Only these calls and, except in jsonl, the earlier ones that they need"),
         force_.Describe()}}
        .With(model_.Flags());
  }

  int Run() override {
    const std::vector<std::string> formats = {"tfreplay", "stock-log", "jsonl"};
    if (std::ranges::count(formats, format_) == 0) {
      throw Error((format_.empty() ? "--to is missing" : "--to " + format_ + " is not a format") +
                  Suggestion(format_, formats));
    }
    if (output_.empty()) throw Error("-o is missing; name the file to write");
    CheckNotSource("-o", output_, source_);
    const auto source = OpenSource(source_, model_.options());
    StagedFile file(output_, force_.overwrite());
    const Copied copied = Write(*source, file.Create());
    file.Commit();

    for (const std::string& loss : copied.losses) Warn(loss);
    const std::string others =
        copied.other_calls > 0 ? fmt::format(", and {} more that they may need", copied.other_calls)
                               : "";
    Tell(fmt::format("wrote {}: {}{}", output_, Count(copied.calls, "call"), others));
    return kPassed;
  }

 private:
  Copied Write(Recording& source, std::unique_ptr<OutputFile> file) const {
    if (format_ == "jsonl") return WriteJsonLines(source, calls_.range(), *file);
    if (format_ == "stock-log") {
      StockLogWriter writer(std::move(file));
      return CopyCalls(source, calls_.range(), writer);
    }
    RecordingWriter writer(std::move(file));
    Copied copied = CopyCalls(source, calls_.range(), writer);
    writer.AddIndex();
    return copied;
  }

  std::string source_;
  std::string format_;
  std::string output_;
  ModelFlags model_;
  CallsFlag calls_;
  ForceFlag force_;
};

}  // namespace

std::unique_ptr<Command> MakeConvertCommand() { return std::make_unique<ConvertCommand>(); }

}  // namespace tfreplay::cli
