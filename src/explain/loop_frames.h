// TensorFlow gives each run of a loop a frame, whose id is a hash of the loop's name and of the
// iteration around it. LoopFrames recovers from those ids how the runs of nested loops belong
// together, which their times cannot show, as a loop's iterations overlap.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tfreplay {

class LoopFrames {
 public:
  struct Pass {
    uint64_t frame = 0;  // 0 outside any loop.
    int64_t iteration = 0;
    bool operator==(const Pass&) const = default;
  };

  // Takes each run of an Enter op, which starts the loop named `loop`.
  void NoteEntry(std::string_view loop, Pass around);
  // Nothing if this TensorFlow makes its ids in another way.
  [[nodiscard]] std::optional<Pass> Around(uint64_t frame) const;
  // The iterations of the loops around the frame, from the outermost.
  [[nodiscard]] std::vector<int64_t> OuterIterations(uint64_t frame) const;

 private:
  std::unordered_map<uint64_t, Pass> around_;
};

}  // namespace tfreplay
