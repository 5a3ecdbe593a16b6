// A CallPlan ties a call's effects (graph/effects.h) to the state of one session. It carries doubts
// (replay/doubts.h) through the call: from the state and the ops that the call uses, to its outputs
// and the state that it writes.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "graph/effects.h"
#include "replay/doubts.h"

namespace tfreplay {

// A stream is state that yields a sequence of values. The replay runs a stream for real while it
// can be trusted to repeat itself. After that, recorded values replace what it yields.
enum class Stream { kNone, kIterator, kRandomCounter };

// Copies are cheap and share their State objects, which even the const methods may change. Not
// thread-safe.
class CallPlan {
 public:
  // Stands for one influence: either a piece of state, or the doubts that an op always brings.
  struct Input {
    std::shared_ptr<State> state;
    Doubts doubts;
    Stream stream = Stream::kNone;

    void AddTo(Doubts& all) const;
    [[nodiscard]] bool IsPartOf(Stream whole) const;
  };

  // In the place of an output's index, it stands for a value that may come from all of the call.
  static constexpr size_t kWholeCall = SIZE_MAX;

  CallPlan();
  // `inputs` must have one entry for each of the effects' influences, in the same order.
  CallPlan(Effects effects, std::vector<Input> inputs);

  [[nodiscard]] const Effects& effects() const { return body_->effects; }
  [[nodiscard]] bool uses_state() const { return !body_->used.empty(); }
  // Streams are left out.
  [[nodiscard]] const std::vector<State*>& used() const { return body_->used; }
  [[nodiscard]] bool writes_variables() const;
  // Whether it uses a variable or a mutable table, itself or through a dataset.
  [[nodiscard]] bool reaches_variables() const;
  [[nodiscard]] bool takes_stood_in_optional() const;
  [[nodiscard]] bool Uses(Stream stream) const;
  [[nodiscard]] OutputRole RoleOf(size_t output) const;

  [[nodiscard]] Doubts OfOutput(size_t output) const;
  [[nodiscard]] Doubts OfCall() const;

  // Returns why the stream may not yield what it did in the recording, or kNone if it is trusted.
  [[nodiscard]] FindingId Distrusts(Stream stream) const;
  // Notes that recorded values replace the stream in this call, so its doubts do not reach the
  // call. The real stream falls behind, so ApplyWrites distrusts it for later calls too.
  void Substitute(Stream stream, FindingId finding);
  [[nodiscard]] bool Substitutes(Stream stream) const { return (substituted_ & Bit(stream)) != 0; }

  // Notes that the influence's doubts do not apply to this one call.
  void Dismiss(size_t influence) { dismissed_.insert(influence); }

  // Handles two calls that overlap. A stream that both use is distrusted from now on. Returns
  // whether one call writes any other state that the other call uses.
  [[nodiscard]] bool RaceWith(const CallPlan& other, FindingId race) const;

  enum class Completion { kWhole, kPartial };
  // Passes doubts on to the state that the call writes. `own` are the doubts of this one call.
  // `drift` is the finding for a variable that was already inexact and is trained further.
  void ApplyWrites(const Doubts& own, Completion completion, FindingId drift) const;
  // Passes the call's doubts on to a variant or a resource that the call has made.
  void Bequeath(const Doubts& own, State& made) const;

  // Notes that an output was close but not identical. The float variables that it read, and those
  // that the call writes, are marked as inexact.
  void NoteInexact(size_t output) const;

  // The state that an influence stands for, or null.
  [[nodiscard]] State* StateOf(size_t influence) const { return SharedStateOf(influence).get(); }
  [[nodiscard]] const std::shared_ptr<State>& SharedStateOf(size_t influence) const {
    return body_->inputs[influence].state;
  }
  // The first variable or mutable table that the output comes from, or nothing.
  [[nodiscard]] std::optional<size_t> InfluenceBehind(size_t output) const;
  [[nodiscard]] State* StateBehind(size_t output) const;

  // Notes that the replay gave up waiting for the call. Later calls that may block on the queues or
  // other resources that it writes get the finding from abandoned().
  void Abandon(FindingId finding) const;
  [[nodiscard]] FindingId abandoned() const;
  // Returns why a handle that the call takes does not exist in the replay, or kNone.
  [[nodiscard]] FindingId absent() const;

 private:
  struct Body {
    Effects effects;
    std::vector<Input> inputs;
    std::vector<int> all;      // Every influence.
    std::vector<State*> used;  // Both lists are sorted, and leave out streams.
    std::vector<State*> written;
  };

  static unsigned Bit(Stream stream) {
    return stream == Stream::kNone ? 0 : 1U << static_cast<unsigned>(stream);
  }
  [[nodiscard]] const std::vector<int>& InfluencesOf(size_t output) const;
  [[nodiscard]] Doubts Of(const std::vector<int>& influences) const;
  void AddReads(const std::vector<int>& influences, State& reader) const;

  std::shared_ptr<const Body> body_;
  std::set<size_t> dismissed_;
  unsigned substituted_ = 0;
  FindingId substitution_ = FindingId::kNone;
};

}  // namespace tfreplay
