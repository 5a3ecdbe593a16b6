#include "calls/call_range.h"
#include "report/json.h"
#include "report/json_parts.h"

namespace tfreplay {
namespace {

// An object's text, left open for one more member.
std::string OpenedFor(const Json& object, const std::string& key) {
  std::string text = Dump(object);
  text.back() = ',';
  return text + '"' + key + "\":";
}

std::string WithValues(const Json& types, const std::vector<Tensor>& tensors) {
  std::string text = "[";
  for (size_t i = 0; i < tensors.size(); ++i) {
    text += (i > 0 ? "," : "") + OpenedFor(types[i], "values") + ValuesJson(tensors[i]) + "}";
  }
  return text + "]";
}

std::string LineOf(const WholeCall& call) {
  Json json = CallJson(ListedCall::Of(call, AddedNodes(call)));
  const std::string feeds = WithValues(json["feeds"], call.begin.request.feeds);
  const std::string outputs =
      call.end ? WithValues(json["outputs"], call.end->response.outputs) : "[]";
  json.erase("feeds");
  json.erase("outputs");
  return OpenedFor(json, "feeds") + feeds + ",\"outputs\":" + outputs + "}\n";
}

}  // namespace

Copied WriteJsonLines(Recording& source, const CallRange& range, OutputFile& file) {
  Copied copied;
  uint64_t last_call = 0;
  const auto write_call = [&](const WholeCall& call) {
    last_call = std::max(last_call, Number(call.begin.id));
    if (!range.Contains(call.begin.id)) return;
    file.Append(LineOf(call));
    ++copied.calls;
  };
  ForEachCall(source, TensorValues::kRead, write_call, [&](const Event& event) {
    const auto loss = DescribeLoss(event);
    if (loss && copied.losses.insert(*loss).second)
      file.Append(Dump({{"kind", "Loss"}, {"message", *loss}}) + "\n");
  });
  CheckRange(range, last_call);
  return copied;
}

}  // namespace tfreplay
