#include "tensor/npy_folder.h"

#include "tensor/npy.h"
#include "tfreplay/status.h"

namespace tfreplay {

fs::path NpyFolder::Reserve(std::string_view tensor_name) {
  constexpr size_t kLongestStem = 200;
  if (tensor_name.ends_with(":0")) tensor_name.remove_suffix(2);
  std::string stem(tensor_name.empty() ? "_" : tensor_name.substr(0, kLongestStem));
  for (char& c : stem) {
    if (c == '/' || c == ':' || static_cast<uint8_t>(c) < ' ') c = '_';
  }
  std::string name = stem;
  for (int suffix = 1; !taken_.insert(name).second; ++suffix)
    name = stem + "_" + std::to_string(suffix);
  fs::path path = folder_ / (name + ".npy");
  CheckOverwrite(path, overwrite_);
  return path;
}

bool NpyFolder::Write(const fs::path& reserved, const Tensor& tensor) const {
  if (!tensor.has_value() || (DTypeSize(tensor.dtype()) == 0 && !tensor.holds_strings()))
    return false;
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) {
    throw Error("cannot make the folder " + folder_.string() + ": " + error.message() +
                "; choose another --outdir");
  }
  WriteFile(reserved, FormatNpy(tensor), overwrite_);
  return true;
}

}  // namespace tfreplay
