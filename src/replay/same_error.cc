#include "replay/same_error.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "core/kernel_order.h"
#include "core/op_names.h"

namespace tfreplay {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kStage = " transformation with iterator: ";

// One op's error, without what TensorFlow adds on the way out.
struct OpError {
  std::string_view text;
  std::string node;  // Empty if unknown.
};

std::string_view UpTo(std::string_view text, std::string_view end) {
  return text.substr(0, text.find(end));
}

// Empty if `start` is absent.
std::string_view Beyond(std::string_view text, std::string_view start) {
  const size_t place = text.find(start);
  return place != kNowhere ? text.substr(place + start.size()) : "";
}

// A name that an optimiser or XLA made up does not say which of the user's nodes failed.
bool IsMadeUp(std::string_view node) {
  return node.find("Optimizer/") != kNowhere || node.ends_with("Optimizer") ||
         node.find("ConstantFolding") != kNowhere || node.starts_with("cluster_") ||
         node.ends_with("PartitionedCall");
}

OpError ParseOpError(std::string_view message) {
  std::string_view node = Beyond(UpTo(Beyond(message, "\t [["), "]]"), "{{node ");
  node = node.substr(0, node.find_first_of(" }]"));
  // An eager op has no node, but newer versions name its type.
  if (node.empty()) node = UpTo(Beyond(message, "{{function_node __wrapped__"), "_");
  std::string_view text = UpTo(message, "\n\t [[");
  while (text.find("{{function_node ") != kNowhere) text = Beyond(text, "}}");
  // A dataset says which of its stages ran the function.
  while (text.find(kStage) != kNowhere) text = Beyond(Beyond(text, kStage), ": ");
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return {text, IsMadeUp(node) ? "" : StableNodeName(node)};
}

// Where several parts of a graph failed, the message lists them as "(0) CODE: ...".
std::vector<OpError> ParseOpErrors(std::string_view message) {
  if (message.find("root error(s) found") == kNowhere) return {ParseOpError(message)};
  const auto start = [](size_t index) { return "\n  (" + std::to_string(index) + ") "; };
  std::vector<OpError> errors;
  for (size_t i = 0; message.find(start(i)) != kNowhere; ++i) {
    message = Beyond(message, start(i));
    errors.push_back(ParseOpError(Beyond(UpTo(message, start(i + 1)), ": ")));
  }
  return errors.empty() ? std::vector{ParseOpError(message)} : errors;
}

std::vector<std::string_view> SplitAtAny(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != kNowhere;) {
    parts.push_back(text.substr(at, text.find_first_of(separators, at) - at));
    at += parts.back().size();
  }
  return parts;
}

// The words of an assertion or a check_numerics. Nothing for any other error. Left out are numbers,
// which rounding changes, addresses, paths, and what versions escape in different ways.
std::optional<std::set<std::string_view>> UsersWords(std::string_view text) {
  constexpr std::string_view kAssertion = "assertion failed: ";
  if (!text.starts_with(kAssertion) && text.find(" : Tensor had ") == kNowhere) return std::nullopt;
  std::set<std::string_view> words;
  for (std::string_view word : SplitAtAny(text, " \n[](),=:\"'")) {
    word = UpTo(word, "...");
    word.remove_prefix(std::min(word.size(), word.find_first_not_of("+-.")));
    const bool is_plain = std::ranges::none_of(
        word, [](unsigned char c) { return c == '/' || c == '\\' || c >= 0x80; });
    if (!word.empty() && is_plain && (word[0] < '0' || word[0] > '9')) words.insert(word);
  }
  return words;
}

// The sizes and indices in a message, which outlast its wording, and the words around them.
struct Wording {
  std::vector<std::string_view> words;
  std::vector<std::string_view> figures;
};

Wording WordingOf(std::string_view text) {
  Wording wording;
  for (const std::string_view word : SplitAtAny(UpTo(text, "\n"), " [](),=:.")) {
    const bool is_figure = word.find_first_not_of("-0123456789") == kNowhere;
    (is_figure ? wording.figures : wording.words).push_back(word);
  }
  return wording;
}

// Another wording may give the figures in another order, or leave some out.
bool MayTellSameFigures(const Wording& a, const Wording& b) {
  if (a.words == b.words) return a.figures == b.figures;
  const std::set<std::string_view> of_a(a.figures.begin(), a.figures.end());
  const std::set<std::string_view> of_b(b.figures.begin(), b.figures.end());
  return std::ranges::includes(of_a, of_b) || std::ranges::includes(of_b, of_a);
}

// Inlining a function puts its caller's name in front.
bool MayBeSameNode(const std::string& a, const std::string& b) {
  return a.empty() || b.empty() || a == b || a.ends_with("/" + b) || b.ends_with("/" + a);
}

std::string_view ScopeOf(std::string_view node) { return node.substr(0, node.rfind('/') + 1); }

// By default, a node is named after its op.
std::string_view TypeOf(std::string_view node) {
  return UpTo(node.substr(ScopeOf(node).size()), "_");
}

constexpr std::string_view kBroadcastError = "Incompatible shapes: ";

// A fused kernel has the name of the last of its nodes, and may word its errors in its own way.
bool MayBeFusedInto(const OpError& part, const OpError& fused) {
  if (TypeOf(part.node) == TypeOf(fused.node) || fused.text.starts_with(kBroadcastError) ||
      !StartsWithOneOf(TypeOf(part.node), {"MatMul", "Conv", "depthwise", "BiasAdd", "Pad"}))
    return false;
  // The user may have named the last node.
  if (part.text == fused.text) return true;
  const Wording a = WordingOf(part.text);
  const Wording b = WordingOf(fused.text);
  const bool has_figures = !a.figures.empty() && !b.figures.empty();
  return StartsWithOneOf(TypeOf(fused.node), {"BiasAdd", "Add", "add", "Relu", "Elu", "LeakyRelu",
                                              "Tanh", "Sigmoid", "FusedBatchNorm", "Conv"}) &&
         MayTellSameFigures(a, b) && (has_figures || ScopeOf(part.node) == ScopeOf(fused.node));
}

// Grappler regroups a chain of sums or products, so another link may meet the same two shapes.
bool MayBeRegrouped(const OpError& a, const OpError& b) {
  const auto shapes_of = [](const OpError& error) {
    const std::string_view shapes = Beyond(error.text, kBroadcastError);
    return std::set{UpTo(shapes, " vs. "), Beyond(shapes, " vs. ")};
  };
  const auto is_link = [](const OpError& error) {
    return error.text.starts_with(kBroadcastError) &&
           StartsWithOneOf(TypeOf(error.node),
                           {"add", "Add", "sub", "Sub", "mul", "Mul", "truediv"});
  };
  return is_link(a) && is_link(b) && ScopeOf(a.node) == ScopeOf(b.node) &&
         shapes_of(a) == shapes_of(b);
}

// No kernel raises these, so nothing shows which other nodes had the same trouble.
bool AreSameRefusal(std::string_view a, std::string_view b) {
  const OpNames refusals = {"Attempting to use uninitialized value", "Cannot assign a device",
                            "No OpKernel was registered", "No registered '"};
  return std::ranges::any_of(refusals, [&](std::string_view words) {
    return a.starts_with(words) && b.starts_with(words);
  });
}

bool AreSameOpError(const OpError& a, const OpError& b) {
  const auto a_words = UsersWords(a.text);
  const auto b_words = UsersWords(b.text);
  if (a_words || b_words) return a_words == b_words && MayBeSameNode(a.node, b.node);
  return MayBeSameNode(a.node, b.node) || AreSameRefusal(a.text, b.text) || MayBeFusedInto(a, b) ||
         MayBeFusedInto(b, a) || MayBeRegrouped(a, b);
}

// A call may have many rivals, so one whose node is unknown must match by its text.
bool HadErrorToo(const Response& call, const OpError& error) {
  return std::ranges::any_of(call.rival_errors, [&](const std::string& message) {
    const OpError rival = ParseOpError(message);
    return rival.node.empty() && !UsersWords(rival.text) ? rival.text == error.text
                                                         : AreSameOpError(rival, error);
  });
}

// Which op is the first to notice one of these is a matter of timing.
bool ComesFromOutside(Code code) {
  return code == Code::kCancelled || code == Code::kDeadlineExceeded || code == Code::kAborted ||
         code == Code::kUnavailable || code == Code::kResourceExhausted ||
         code == Code::kOutOfRange;
}

}  // namespace

bool AreSameError(const Response& a, const Response& b) {
  if (a.status.code != b.status.code) return false;
  if (a.status.ok() || ComesFromOutside(a.status.code) || a.status.message.empty() ||
      b.status.message.empty())
    return true;
  for (const OpError& first : ParseOpErrors(a.status.message)) {
    for (const OpError& second : ParseOpErrors(b.status.message)) {
      if (AreSameOpError(first, second) || HadErrorToo(a, second) || HadErrorToo(b, first))
        return true;
    }
  }
  return false;
}

}  // namespace tfreplay
