#include "report/frames.h"

#include "report/json_parts.h"
#include "report/watched_tensor.h"
#include "tensor/npy.h"

namespace tfreplay {
namespace {

// Numbers go as a .npy file. Strings go end to end, since NumPy's would lose trailing zero bytes.
void Write(Json head, const std::vector<Tensor>& tensors, const FrameSink& out) {
  std::vector<std::string> bodies;
  Json& list = head["tensors"] = Json::array();
  for (const Tensor& tensor : tensors) {
    if (!tensor.has_value() || IsHandle(tensor.dtype())) {
      list.push_back(nullptr);
    } else if (tensor.holds_strings()) {
      std::vector<size_t> lengths;
      std::string& body = bodies.emplace_back();
      for (const std::string_view element : tensor.Strings()) {
        lengths.push_back(element.size());
        body += element;
      }
      list.push_back({{"bytes", body.size()}, {"shape", tensor.shape()}, {"lengths", lengths}});
    } else {
      list.push_back({{"bytes", bodies.emplace_back(FormatNpy(tensor)).size()}});
    }
  }
  out(Dump(head) + "\n");
  for (const std::string& body : bodies) out(body);
}

}  // namespace

void WriteFrame(const WholeCall& call, const FrameSink& out) {
  std::vector<Tensor> tensors = call.begin.request.feeds;
  if (call.end)
    tensors.insert(tensors.end(), call.end->response.outputs.begin(),
                   call.end->response.outputs.end());
  Write(CallJson(ListedCall::Of(call, AddedNodes(call))), tensors, out);
}

void WriteFrame(CallId call, const DebugTensor& tensor, const FrameSink& out) {
  Write(Json::parse(WatchedTensorJson("call", Number(call), tensor)), {tensor.value}, out);
}

}  // namespace tfreplay
