// Works out the Signature of each call of a stream. A callable or a partial run gets part of it
// from the call that made it.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "graph/signature.h"
#include "tfreplay/recording.h"

namespace tfreplay {

class Signatures {
 public:
  // Must see every call, in order. Equal signatures are one object, so their addresses may serve as
  // keys. They live as long as this does.
  const Signature& Of(const CallBegin& call);

 private:
  std::set<Signature> known_;
  size_t output_names_ = 0;
  std::unordered_map<CallId, const Signature*> by_handle_;
};

// Whether later calls take their signature from one of this kind.
bool MakesHandle(CallKind kind);
// Whether a call of this kind makes a session or an eager context.
bool MakesSession(CallKind kind);
// Whether it is an eager op that gives a table's keys and values, in no fixed order.
bool ExportsTable(CallKind kind, const Signature& signature);

// "Run loss:0, train".
std::string DescribeCall(CallKind kind, const Signature& signature);

// Copies a MakeCallable's CallableOptions into the fields that a Run uses, which is where the
// worker reads them. Options that do not parse are left for TensorFlow to refuse.
void SpellOutCallable(Request& request);

}  // namespace tfreplay
