#include "record/stretch_builder.h"

#include <algorithm>

#include "abi/kernel_context.h"
#include "abi/node_view.h"
#include "core/op_names.h"
#include "core/proto_fields.h"
#include "core/source_places.h"

namespace tfreplay {
namespace {

std::string IntegerAttr(uint32_t field, uint64_t value) {
  std::string attr;
  AppendIntegerField(attr, field, value);
  return attr;
}

Tensor CopyOf(const Tensor& borrowed) { return abi::Owned({borrowed}).front(); }

}  // namespace

void StretchBuilder::Add(const ipc::StretchPart& part) {
  std::visit([&](const auto& content) { Take(content); }, part);
}

void StretchBuilder::Check(ipc::StretchTensor tensor) const {
  const bool is_known = tensor.op == ipc::StretchTensor::kFeed
                            ? static_cast<size_t>(tensor.slot) < feeds_.size()
                            : static_cast<size_t>(tensor.op) < ops_.size();
  if (!is_known) throw Error("an eager op's input is missing");
}

void StretchBuilder::Take(const ipc::StretchFeed& feed) {
  feeds_.push_back({feed.handle, CopyOf(feed.value)});
}

void StretchBuilder::Take(const ipc::StretchOp& op) {
  for (const ipc::StretchTensor input : op.inputs) Check(input);
  ops_.push_back({std::string(op.op.view), std::string(op.device.view), std::string(op.attrs.view),
                  op.inputs, op.output_count, std::string(op.file.view), op.line});
}

void StretchBuilder::Take(const ipc::OpWithdrawn& withdrawn) {
  ops_.at(withdrawn.op).is_withdrawn = true;
}

void StretchBuilder::Take(const ipc::StretchResult& result) {
  Check(result.tensor);
  results_[{result.tensor.op, result.tensor.slot}] = CopyOf(result.value);
}

// A random op holds the hook's lock while it runs, so it is the latest.
void StretchBuilder::AddDraws(OutsideValue value) {
  if (!ops_.empty() && ops_.back().op == value.op) ops_.back().draws.push_back(std::move(value));
}

bool StretchBuilder::has_ops() const { return !std::ranges::all_of(ops_, &Op::is_withdrawn); }

size_t StretchBuilder::OpsWithoutOutcome() const {
  std::vector<bool> has_outcome(ops_.size());
  for (const auto& [tensor, value] : results_) has_outcome.at(tensor.first) = true;
  for (size_t i = 0; const Op& op : ops_) {
    if (op.is_withdrawn || op.output_count == 0 || OnlyReads(op.op)) has_outcome[i] = true;
    ++i;
    for (const ipc::StretchTensor input : op.inputs) {
      if (input.op != ipc::StretchTensor::kFeed && !op.is_withdrawn) has_outcome[input.op] = true;
    }
  }
  return std::ranges::count(has_outcome, false);
}

std::string StretchBuilder::NewName(std::string_view stem) {
  // A Session, in which `explain` runs a suspect, refuses a name that starts with an underscore.
  const std::string plain(stem.substr(std::min(stem.size(), stem.find_first_not_of('_'))));
  const int earlier = name_counts_[plain]++;
  return earlier == 0 ? plain : plain + "_" + std::to_string(earlier);
}

void StretchBuilder::WriteFeeds(Request& request) {
  for (auto& [handle, value] : feeds_) {
    const std::string& name =
        feed_nodes_.emplace_back(NewName(value.dtype() == DType::kResource ? "variable" : "input"));
    const std::string dtype =
        IntegerAttr(abi::field::kAttrType, static_cast<uint64_t>(value.dtype()));
    request.graph +=
        abi::NodeView{.name = name, .op = "Placeholder", .attrs = {{"dtype", dtype}}}.AsGraph();
    request.feed_names.push_back(name + ":0");
    request.feed_handles.push_back(handle);
    request.feeds.push_back(std::move(value));
  }
}

void StretchBuilder::WriteOp(Op& op, Call& call) {
  op.name = NewName(op.op);
  std::vector<std::string> inputs;
  inputs.reserve(op.inputs.size());
  for (const auto [source, slot] : op.inputs) {
    inputs.push_back(source == ipc::StretchTensor::kFeed
                         ? feed_nodes_[slot]
                         : ops_[source].name + (slot == 0 ? "" : ":" + std::to_string(slot)));
  }
  abi::NodeView node{op.name,
                     op.op,
                     op.device,
                     {inputs.begin(), inputs.end()},
                     abi::AttrsIn(op.attrs, abi::field::kNamedAttr)};
  const std::string count = IntegerAttr(abi::field::kAttrInteger, op.output_count);
  if (op.output_count != 1) node.attrs[abi::kOutputCountAttr] = count;
  call.began.request.graph += node.AsGraph();
  if (op.output_count == 0) call.began.request.targets.push_back(op.name);
  for (OutsideValue& value : op.draws) {
    value.node = op.name;
    call.draws.push_back(std::move(value));
  }
}

StretchBuilder::Call StretchBuilder::Finish() {
  Call call{.began = {.thread = opened_.thread,
                      .session = opened_.session,
                      .request = {.kind = CallKind::kEagerOps}}};
  WriteFeeds(call.began.request);
  PlaceList places;
  for (Op& op : ops_) {
    if (op.is_withdrawn) continue;
    WriteOp(op, call);
    if (!op.file.empty()) places.Add(op.name, op.file, op.line);
  }
  call.began.request.places = places.bytes();
  for (auto& [tensor, value] : results_) {
    call.began.request.fetch_names.push_back(ops_.at(tensor.first).name + ":" +
                                             std::to_string(tensor.second));
    call.response.outputs.push_back(std::move(value));
  }
  return call;
}

}  // namespace tfreplay
