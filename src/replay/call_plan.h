// A call's effects, tied to one session's state. A plan carries doubts through the call: from the
// state and the ops that it uses, to its outputs and the state that it writes.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "graph/effects.h"
#include "replay/doubts.h"

namespace tfreplay {

// State that runs for real while it can be trusted, and for which recorded values stand in
// otherwise.
enum class Stream { kNone, kIterator, kRandomCounter };

// Copies are cheap, and share their states, which even the const methods may change.
class CallPlan {
 public:
  // One for each influence: the state that it is, or the doubts that it always brings.
  struct Input {
    std::shared_ptr<State> state;
    Doubts doubts;
    Stream stream = Stream::kNone;

    void AddTo(Doubts& all) const;
    [[nodiscard]] bool IsPartOf(Stream whole) const;
  };

  CallPlan();
  CallPlan(Effects effects, std::vector<Input> inputs);

  [[nodiscard]] const Effects& effects() const { return body_->effects; }
  [[nodiscard]] bool uses_state() const { return !body_->used.empty(); }
  [[nodiscard]] bool writes_variables() const;
  [[nodiscard]] bool Uses(Stream stream) const;
  [[nodiscard]] OutputRole RoleOf(size_t output) const;

  [[nodiscard]] Doubts OfOutput(size_t output) const;
  [[nodiscard]] Doubts OfCall() const;

  // Why the stream would not give what it gave, if there is a reason.
  [[nodiscard]] FindingId Distrusts(Stream stream) const;
  // From now on its doubts do not reach this call. It falls behind, so it stays distrusted.
  void Substitute(Stream stream, FindingId finding);
  [[nodiscard]] bool Substitutes(Stream stream) const { return (substituted_ & Bit(stream)) != 0; }

  // For calls that overlap. Streams that both use are distrusted from now on. Returns whether one
  // of the two writes other state that the other uses.
  [[nodiscard]] bool RaceWith(const CallPlan& other, FindingId race) const;

  enum class Completion { kWhole, kPartial };
  // Updates the state that the call writes. `own` are the doubts of this one call, and `drift`
  // is what to call it if variables that were seen to be inexact are trained further.
  void ApplyWrites(const Doubts& own, Completion completion, FindingId drift) const;
  // For a variant or a resource that the call has made.
  void Bequeath(const Doubts& own, State& made) const;

  // The output was close. That casts doubt on the variables that it read and that the call writes.
  void NoteInexact(size_t output) const;
  // The output is a variable's whole value, and is as recorded.
  void NoteVerified(size_t output) const;

  // The variables and mutable tables whose new values the call works out from their old ones.
  void AddUpdated(std::set<const State*>& updated) const;
  // The state that an influence stands for, or null.
  [[nodiscard]] State* StateOf(size_t influence) const {
    return body_->inputs[influence].state.get();
  }
  // The first variable or mutable table that the output comes from, or null.
  [[nodiscard]] State* StateBehind(size_t output) const;

  void Abandon(FindingId finding) const;
  [[nodiscard]] FindingId abandoned() const;
  // Why one of its handles does not exist here.
  [[nodiscard]] FindingId absent() const;

 private:
  struct Body {
    Effects effects;
    std::vector<Input> inputs;
    std::vector<int> all;      // Every influence.
    std::vector<State*> used;  // Sorted, as is the next. Streams are in neither.
    std::vector<State*> written;
  };

  static unsigned Bit(Stream stream) {
    return stream == Stream::kNone ? 0 : 1U << static_cast<unsigned>(stream);
  }
  [[nodiscard]] const std::vector<int>& InfluencesOf(size_t output) const;
  [[nodiscard]] Doubts Of(const std::vector<int>& influences) const;
  void AddReads(const std::vector<int>& influences, State& reader) const;

  std::shared_ptr<const Body> body_;
  unsigned substituted_ = 0;
  FindingId substitution_ = FindingId::kNone;
};

}  // namespace tfreplay
