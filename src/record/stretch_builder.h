// Assembles one stretch of eager code, from the hook's messages, into a call of kind EagerOps. Its
// nodes are named as TensorFlow names those of a graph: "MatMul", "MatMul_1" and so on.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ipc/hook_messages.h"

namespace tfreplay {

// It copies what it keeps of a message. Not thread-safe.
class StretchBuilder {
 public:
  struct Call {
    ipc::Began began;  // Without its sequence number.
    std::vector<OutsideValue> draws;
    Response response;
  };

  StretchBuilder(const ipc::StretchOpened& opened, int64_t time_ns)
      : opened_(opened), opened_ns_(time_ns) {}

  // Throws Error if the part refers to an op or a feed that has not come.
  void Add(const ipc::StretchPart& part);
  void AddDraws(OutsideValue value);
  void End() { has_ended_ = true; }
  void Settle() { is_settled_ = true; }

  [[nodiscard]] int64_t opened_ns() const { return opened_ns_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool is_settled() const { return is_settled_; }
  [[nodiscard]] bool has_ops() const;
  // How many ops computed something that so far is no result, and no other op's input.
  [[nodiscard]] size_t OpsWithoutOutcome() const;

  Call Finish();

 private:
  struct Op {
    std::string op;
    std::string device;
    std::string attrs;
    std::vector<ipc::StretchTensor> inputs;
    int32_t output_count = 0;
    std::string file;
    int32_t line = 0;
    bool is_withdrawn = false;
    std::vector<OutsideValue> draws;
    std::string name;
  };

  void Take(const ipc::StretchOpened& /*opened*/) {}
  void Take(const ipc::StretchFeed& feed);
  void Take(const ipc::StretchOp& op);
  void Take(const ipc::OpWithdrawn& withdrawn);
  void Take(const ipc::StretchResult& result);
  void Take(const ipc::StretchSettled& /*settled*/) { Settle(); }
  void Check(ipc::StretchTensor tensor) const;

  std::string NewName(std::string_view stem);
  void WriteFeeds(Request& request);
  void WriteOp(Op& op, Call& call);

  ipc::StretchOpened opened_;
  int64_t opened_ns_;
  std::vector<ipc::StretchFeed> feeds_;
  std::vector<std::string> feed_nodes_;
  std::vector<Op> ops_;
  std::map<std::pair<int32_t, int32_t>, Tensor> results_;  // By op and slot.
  std::unordered_map<std::string, int> name_counts_;
  bool has_ended_ = false;
  bool is_settled_ = false;
};

}  // namespace tfreplay
