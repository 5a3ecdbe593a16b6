#include "core/source_places.h"

#include <algorithm>

#include "core/proto_fields.h"

namespace tfreplay {

Author AuthorOf(std::string_view file) {
  const auto has_one_of = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return file.find(part) != std::string_view::npos; });
  };
  if (has_one_of({"/tensorflow/python/", "/tensorflow_core/", "/keras/src/", "/keras/engine/",
                  "/tf_keras/", "__autograph_generated_file", "<embedded", "<frozen"}))
    return Author::kTensorFlow;
  return has_one_of({"/lib/python3", "/lib64/python3", "-packages/"}) ? Author::kLibrary
                                                                      : Author::kUser;
}

void PlaceList::Add(std::string_view node, std::string_view file, int32_t line) {
  constexpr uint32_t kFiles = 1, kTraces = 2, kKey = 1, kValue = 2;
  constexpr uint32_t kFrames = 1, kFileIndex = 1, kLine = 2;
  auto known = files_.find(file);
  if (known == files_.end()) {
    known = files_.emplace(file, files_.size()).first;
    AppendBytesField(bytes_, kFiles, file);
  }
  std::string frame, trace, entry;
  AppendIntegerField(frame, kFileIndex, known->second);
  AppendIntegerField(frame, kLine, std::max(line, 0));
  AppendBytesField(trace, kFrames, frame);
  AppendBytesField(entry, kKey, node);
  AppendBytesField(entry, kValue, trace);
  AppendBytesField(bytes_, kTraces, entry);
}

}  // namespace tfreplay
