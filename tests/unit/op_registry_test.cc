// Holds what we believe of TensorFlow's ops against the real op registry. If this fails on a new
// TensorFlow, read what the named op does, and give it its role in graph/op_roles or core/op_names.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/op_names.h"
#include "graph/effects.h"
#include "graph/op_roles.h"
#include "proto/graph.pb.h"
#include "runtime/worker_launchers.h"

namespace tfreplay {
namespace {

bool NameMentions(const std::string& op, OpNames words) {
  return std::ranges::any_of(words, [&](auto word) { return op.find(word) != std::string::npos; });
}

// These need several hosts or an accelerator of their own, or are put in by TensorFlow itself.
bool IsBeyondOneProcess(const std::string& op) {
  return op.starts_with('_') || IsOneOf(op, {"Send", "Recv", "AllToAll", "CrossReplicaSum"}) ||
         NameMentions(op, {"TPU", "Xla", "Infeed", "Outfeed", "Nccl", "DTensor", "Rpc", "Dedup",
                           "Minibatch", "Heartbeat", "GlobalIterId", "GlobalCore", "CooTensor"});
}

// "Stateful" only keeps these from being folded, pruned or merged. Their inputs and the functions
// that they call decide their results.
bool OnlyPosesAsStateful(const std::string& op) {
  return IsOneOf(op, {"Assert", "CheckNumerics", "Print", "DebugIdentity", "DeepCopy",
                      "GuaranteeConst", "DeviceIndex", "SyncDevice", "StatelessRandomGetAlg",
                      "ConsumeMutexLock", "FileSystemSetConfiguration", "If", "Case", "While",
                      "RiscWhile", "StatefulPartitionedCall", "RemoteCall", "ReduceDataset"});
}

// EffectFinder knows the first two by name. The last two keep a TensorArray's name in a string.
bool HasStateWithoutHandle(const std::string& op) {
  return op.starts_with("GetSession") ||
         IsOneOf(op, {"DeleteSessionTensor", "TensorArray", "TensorArrayGrad"});
}

bool HasRole(const Roles& roles) {
  return roles.takes_values || roles.builds_pipeline || roles.changes_handles ||
         roles.makes_state || roles.reads_files || roles.writes_files || roles.may_block ||
         roles.sloppy != nullptr;
}

class OpRegistryTest : public testing::Test {
 protected:
  static const std::string& OpList() {
    static const std::string kList = Launchers().fresh.Start({})->info().op_list;
    return kList;
  }

  // The names of the ops that `matches` holds for.
  template <typename Predicate>
  std::set<std::string> OpsThat(const Predicate& matches) {
    tf::OpList list;
    EXPECT_TRUE(list.ParseFromString(OpList()));
    std::set<std::string> names;
    for (const tf::OpDef& op : list.op()) {
      tf::NodeDef node;
      node.set_op(op.name());
      for (const auto& input : op.input_arg()) {
        if (!input.number_attr().empty()) (*node.mutable_attr())[input.number_attr()].set_i(1);
      }
      if (!IsBeyondOneProcess(op.name()) && matches(op, node, finder_.Of(node)))
        names.insert(op.name());
    }
    return names;
  }

  static bool TakesState(const tf::OpDef& op) {
    return std::ranges::any_of(op.input_arg(), [](const auto& input) {
      return input.is_ref() || input.type() == tf::DT_RESOURCE;
    });
  }

  const OpTable ops_{OpList()};
  Graph graph_;
  RoleFinder finder_{graph_, ops_};
};

using OpSet = std::set<std::string>;

TEST_F(OpRegistryTest, EveryStatefulOpHasARole) {
  EXPECT_EQ(OpsThat([](const tf::OpDef& op, const tf::NodeDef&, const Roles& roles) {
              return op.is_stateful() && !TakesState(op) && !HasRole(roles) &&
                     !OnlyPosesAsStateful(op.name()) && !HasStateWithoutHandle(op.name());
            }),
            OpSet{});
}

TEST_F(OpRegistryTest, WhatTakesStateWritesItUnlessItsNameSaysOtherwise) {
  const OpSet writers = OpsThat([](const tf::OpDef&, const tf::NodeDef&, const Roles& roles) {
    return roles.changes_handles;
  });
  for (const char* op : {"RngReadAndSkip", "RngSkip", "StatefulUniform", "StatefulStandardNormalV2",
                         "NegTrain", "SdcaShrinkL1", "LookupTableRemoveV2", "ResourceApplyAdam"})
    EXPECT_TRUE(writers.contains(op)) << op;
  EXPECT_EQ(OpsThat([&](const tf::OpDef& op, const tf::NodeDef&, const Roles&) {
              return TakesState(op) && !writers.contains(op.name()) && !OnlyForwards(op.name()) &&
                     !op.name().ends_with("Summary") &&
                     !NameMentions(op.name(),
                                   {"Read", "Gather", "Shape", "Is", "Find", "Size", "Export",
                                    "ToString", "GetDevice", "Serialize", "Predict", "Flush"});
            }),
            OpSet{});
}

// A snapshot shows only variables and mutable tables. Any other state must be of a kind that shows
// in the results of the ops that use it.
TEST_F(OpRegistryTest, EveryKindOfStateIsKnown) {
  EXPECT_EQ(OpsThat([](const tf::OpDef& op, tf::NodeDef node, const Roles& roles) {
              (*node.mutable_attr())["dtype"].set_type(tf::DT_FLOAT);
              return roles.makes_state && KindOfState(node) == Influence::Kind::kOtherState &&
                     !IsOneOf(op.name(), {"HashTable", "AnonymousHashTable", "Mutex"}) &&
                     !NameMentions(op.name(), {"SeedGenerator", "MemoryCache", "ThreadPool",
                                               "IterationCounter", "StatsAggregator", "Summary",
                                               "SessionHandle", "Collective", "BoostedTrees"});
            }),
            OpSet{});
}

}  // namespace
}  // namespace tfreplay
