#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "graph/signature.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// Works out what each call of a stream feeds, fetches and runs. A callable or a partial run has
// part of that in an earlier call.
class Signatures {
 public:
  // Must see every call, in order. Equal signatures are one object, which lives as long as this.
  const Signature& Of(const CallBegin& call);

 private:
  std::set<Signature> known_;
  size_t output_names_ = 0;
  std::unordered_map<CallId, const Signature*> by_handle_;
};

// Whether later calls take their signature from one of this kind.
bool MakesHandle(CallKind kind);
// A session, or an eager context.
bool MakesSession(CallKind kind);
// Whether it is an eager op that gives a table's keys and values, in no fixed order.
bool ExportsTable(CallKind kind, const Signature& signature);

// "Run loss:0, train".
std::string DescribeCall(CallKind kind, const Signature& signature);

// Spells out a MakeCallable's options in the fields that a Run uses, as the worker needs them.
// Options that do not parse are left for TensorFlow to refuse.
void SpellOutCallable(Request& request);

}  // namespace tfreplay
