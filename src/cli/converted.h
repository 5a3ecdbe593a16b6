// Declares --converted and its companion flags, and runs the part of it that `replay`, `compare`,
// `explain` and `bench` share.
#pragma once

#include "cli/progress.h"
#include "cli/reporter.h"
#include "converted/conversion.h"

namespace tfreplay::cli {

// The flags of one command that a conversion needs.
struct ConversionFlags {
  const std::string& source;
  SetupFlags& setup;
  BaseFlags& base;
  JudgingFlags& judging;
  ModelFlags& model;
  Reporter& reporter;
};

class ConvertedFlags {
 public:
  std::vector<Flag> Flags();
  // Throws Error if one of the others is given without --converted.
  [[nodiscard]] bool is_given() const;
  // Throws Error for one of these flags, which have no meaning with --converted, if it is given.
  static void Refuse(std::initializer_list<std::pair<const char*, bool>> flags);

  enum class Results { kRecorded, kFromTensorFlow };
  // `progress` must outlive the result.
  std::unique_ptr<Conversion> Open(const ConversionFlags& flags, Results results,
                                   Progress& progress, bool fail_fast = false) const;
  // Runs `replay` or `compare`, and returns its exit status.
  int Check(const ConversionFlags& flags, Results results, bool fail_fast);

  // The source and all flags as they were typed, for the next command.
  std::string Words(const ConversionFlags& flags, const std::string& source);
  [[nodiscard]] const std::string& file() const { return file_; }

 private:
  [[nodiscard]] ConvertedOptions options(const ConversionFlags& flags) const;

  std::string file_;
  std::string runtime_;
  std::string signature_;
  std::vector<std::string> map_;
  std::string least_snr_;
  std::string most_changed_;
};

}  // namespace tfreplay::cli
