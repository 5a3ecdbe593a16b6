// Pairs each CallBegin of a stream with its CallEnd, for code that wants whole calls.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "calls/signatures.h"
#include "tfreplay/recording.h"

namespace tfreplay {

struct WholeCall {
  CallBegin begin;
  const Signature* signature = nullptr;  // Lives as long as whatever made this call.
  std::optional<CallEnd> end;            // Nothing if unfinished.

  [[nodiscard]] const std::vector<std::string>& feed_names() const {
    return begin.request.kind == CallKind::kRunCallable ? signature->feeds
                                                        : begin.request.feed_names;
  }
  [[nodiscard]] bool failed() const { return end && !end->response.status.ok(); }
};

// Visits each call as it ends. Finish visits the unfinished ones.
class CallPairer {
 public:
  explicit CallPairer(std::function<void(const WholeCall&)> visit) : visit_(std::move(visit)) {}

  // Returns whether the event is a call's, in which case it is moved from.
  bool Take(Event& event);
  void Finish();

 private:
  std::function<void(const WholeCall&)> visit_;
  Signatures signatures_;
  std::map<CallId, WholeCall> open_;
};

// Rewinds the source, and runs a CallPairer over all of it. Every other event goes to
// `visit_other`.
void ForEachCall(Recording& source, TensorValues values,
                 const std::function<void(const WholeCall&)>& visit,
                 const std::function<void(const Event&)>& visit_other);

// names[index], or "tensor_3" where a damaged stream has lost the name.
std::string NameAt(const std::vector<std::string>& names, size_t index);

// One sentence about a Gap or a Damage; nothing for other events.
std::optional<std::string> DescribeLoss(const Event& event);

}  // namespace tfreplay
