#include "replay/same_error.h"

#include <gtest/gtest.h>

namespace tfreplay {
namespace {

Response FailureAt(const std::string& node, const std::string& text) {
  return {{Code::kInvalidArgument, text + "\n\t [[{{node " + node + "}}]]"}};
}

TEST(SameError, IgnoresTheStageOfADataset) {
  const Response in_stage =
      FailureAt("check",
                "Error in user-defined function passed to MapDataset:5 transformation with "
                "iterator: Iterator::Root::Map: x is 0 : Tensor had NaN values");
  EXPECT_TRUE(AreSameError(in_stage, FailureAt("check", "x is 0 : Tensor had NaN values")));
  EXPECT_FALSE(AreSameError(in_stage, FailureAt("check", "y is 0 : Tensor had NaN values")));
}

TEST(SameError, IgnoresWhatInliningAndRoundingChange) {
  const Response inlined = FailureAt("call/Guard/else/_1/Assert",
                                     "assertion failed: [bad loss] [0.999999] [/tmp/a1/x] [0x7f1]");
  const Response nested = FailureAt(
      "Assert", "{{function_node Guard_false_9}} assertion failed: [bad loss] [1] [/tmp/b] [0x55]");
  EXPECT_TRUE(AreSameError(inlined, nested));
  const Response in_function{
      {Code::kInvalidArgument,
       "assertion failed: [bad loss]\n\t [[{{function_node f_9}}{{node Assert}}]]"}};
  EXPECT_TRUE(AreSameError(inlined, in_function));
  EXPECT_TRUE(AreSameError(FailureAt("if/then/_0/Gather", "one wording"),
                           FailureAt("if/then/_7/Gather", "another")));
}

TEST(SameError, TellsAssertionsApartByNodeOrWords) {
  const Response first = FailureAt("Assert", "assertion failed: [bad loss] [1]");
  EXPECT_FALSE(AreSameError(first, FailureAt("Assert_1", "assertion failed: [bad loss] [1]")));
  EXPECT_FALSE(AreSameError(first, FailureAt("Assert", "assertion failed: [bad norm] [1]")));
  EXPECT_FALSE(AreSameError(first, FailureAt("Assert", "assertion failed: [bad loss] [nan]")));
  EXPECT_FALSE(AreSameError(first, {{Code::kInvalidArgument, "Incompatible shapes"}}));
}

TEST(SameError, FindsTheErrorAmongSeveral) {
  const Response first = FailureAt("a", "assertion failed: [one]");
  Response second = FailureAt("b", "assertion failed: [other]");
  const Response listed{
      {Code::kInvalidArgument,
       "2 root error(s) found.\n  (0) INVALID_ARGUMENT: " + second.status.message +
           "\n  (1) INVALID_ARGUMENT: " + first.status.message}};
  EXPECT_TRUE(AreSameError(first, listed));
  second.rival_errors = {"assertion failed: [a third]"};
  EXPECT_FALSE(AreSameError(first, second));
  second.rival_errors.emplace_back("assertion failed: [one]");
  EXPECT_TRUE(AreSameError(first, second));
}

TEST(SameError, ARivalStandsOnlyForItself) {
  Response gather = FailureAt("g1", "indices[0] = 7 is not in [0, 3)");
  const Response inverse = FailureAt("inv", "Input is not invertible.");
  gather.rival_errors = {"indices[0] = 9 is not in [0, 4)",
                         FailureAt("inv_1", "Input is not invertible.").status.message};
  EXPECT_FALSE(AreSameError(gather, inverse));
  EXPECT_TRUE(AreSameError(gather, FailureAt("g2", "indices[0] = 9 is not in [0, 4)")));
  EXPECT_TRUE(AreSameError(gather, FailureAt("inv_1", "Another wording")));
}

TEST(SameError, TellsUnrelatedNodesApart) {
  EXPECT_FALSE(AreSameError(FailureAt("MatrixInverse", "Input is not invertible."),
                            FailureAt("MatrixInverse_1", "Input is not invertible.")));
  EXPECT_FALSE(AreSameError(FailureAt("GatherV2", "indices[0] = 5 is not in [0, 3)"),
                            FailureAt("GatherV2_1", "indices[0] = 3 is not in [0, 5)")));
  const Response product = FailureAt("a/MatMul", "Matrix size-incompatible: [2,3], [4,5]");
  EXPECT_FALSE(AreSameError(product, FailureAt("a/add", "Incompatible shapes: [2,3] vs. [4,5]")));
  EXPECT_FALSE(
      AreSameError(product, FailureAt("b/Relu", "Matrix size-incompatible: [3,2], [4,5]")));
  EXPECT_FALSE(AreSameError(product, FailureAt("b/Relu", "In[0] is not a matrix")));
}

TEST(SameError, AllowsForFusingAndRegrouping) {
  const std::string text = "Matrix size-incompatible: [2,3], [4,5]";
  EXPECT_TRUE(AreSameError(FailureAt("a/MatMul", text), FailureAt("logits", text)));
  EXPECT_TRUE(AreSameError(FailureAt("a/MatMul", text), FailureAt("b/Relu", "mismatch: 3 vs. 4")));
  EXPECT_TRUE(AreSameError(FailureAt("add", "Incompatible shapes: [2,3] vs. [4,5]"),
                           FailureAt("add_1", "Incompatible shapes: [4,5] vs. [2,3]")));
}

}  // namespace
}  // namespace tfreplay
