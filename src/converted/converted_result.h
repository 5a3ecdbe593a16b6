// Holds what a check of a converted model found, as plain data. report/converted_report.h renders
// it.
#pragma once

#include "converted/fidelity.h"
#include "converted/links.h"

namespace tfreplay {

// An input or an output of TensorFlow's, and the converted model's.
struct PortPair {
  bool is_input = false;
  std::string ours;
  std::string theirs;
  LinkBasis basis = LinkBasis::kShape;
  bool is_channels_first = false;
  bool is_quantized = false;

  bool operator==(const PortPair&) const = default;
};

struct ConvertedSummary {
  std::string file;
  Product product = Product::kOnnxRuntime;
  std::string version;  // Of the runtime.
  SettingValues settings;
  Precision precision = Precision::kFull;
  bool is_against_recording = false;
  std::vector<PortPair> ports;
  int64_t fixed_batch = 0;  // If calls had to be run in parts of so many rows.
  std::vector<PassedOver> passed_over;
  std::vector<Fidelity> fidelities;
};

struct ConvertedResult {
  ReplayResult replay;  // Its calls are those that the file stands for.
  ConvertedSummary summary;
};

}  // namespace tfreplay
