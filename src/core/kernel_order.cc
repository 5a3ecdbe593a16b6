#include "core/kernel_order.h"

#include "core/proto_fields.h"
#include "core/varint.h"

namespace tfreplay {
namespace {

// The fields of the KernelOrder message in records.proto.
constexpr uint32_t kOrderStates = 1, kOrderTurns = 2, kOrderUnseen = 3;
constexpr uint32_t kTurnNode = 1, kTurnPass = 2, kTurnAfter = 3, kTurnFrame = 4;

}  // namespace

std::string KernelOrder::Encode() const {
  std::string bytes;
  for (const std::string& state : states) AppendBytesField(bytes, kOrderStates, state);
  for (const Turn& turn : turns) {
    std::string fields, after;
    AppendBytesField(fields, kTurnNode, turn.node);
    // A pass is the iteration plus one, so that 0 stands for an unknown one.
    AppendIntegerField(fields, kTurnPass, static_cast<uint64_t>(turn.iteration) + 1);
    for (const uint64_t earlier : turn.after) AppendVarint(after, earlier);
    AppendBytesField(fields, kTurnAfter, after);
    if (turn.frame != 0) AppendIntegerField(fields, kTurnFrame, turn.frame);
    AppendBytesField(bytes, kOrderTurns, fields);
  }
  for (const std::string& node : unseen) AppendBytesField(bytes, kOrderUnseen, node);
  return bytes;
}

KernelOrder KernelOrder::Decode(std::string_view bytes) {
  KernelOrder order;
  for (const std::string_view state : StatesIn(bytes)) order.states.emplace_back(state);
  for (const std::string_view fields : RepeatedField(bytes, kOrderTurns)) {
    Turn turn{std::string(BytesField(fields, kTurnNode)),
              static_cast<int64_t>(IntegerField(fields, kTurnPass) - 1),
              IntegerField(fields, kTurnFrame)};
    std::string_view after = BytesField(fields, kTurnAfter);
    while (const auto earlier = TakeVarint(after)) {
      if (*earlier < order.turns.size()) turn.after.push_back(*earlier);
    }
    order.turns.push_back(std::move(turn));
  }
  for (const std::string_view node : RepeatedField(bytes, kOrderUnseen))
    order.unseen.emplace_back(node);
  return order;
}

std::vector<std::string_view> KernelOrder::StatesIn(std::string_view bytes) {
  return RepeatedField(bytes, kOrderStates);
}

std::string StableNodeName(std::string_view name) {
  std::string stable;
  for (size_t at = 0; (at = name.find("/_")) != std::string_view::npos;) {
    const size_t end = name.find_first_not_of("0123456789", at + 2);
    const bool is_counter = end != std::string_view::npos && end > at + 2 && name[end] == '/';
    stable += name.substr(0, is_counter ? at : at + 2);
    name.remove_prefix(is_counter ? end : at + 2);
  }
  return stable += name;
}

}  // namespace tfreplay
