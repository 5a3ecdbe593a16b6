#include "tfdbg/pattern.h"

#include <re2/re2.h>

#include <fmt/core.h>
#include "tfreplay/status.h"

namespace tfreplay {

Pattern::Pattern(const std::string& flag, const std::string& text)
    : expression_(std::make_shared<re2::RE2>(text, re2::RE2::Quiet)) {
  if (!expression_->ok())
    throw Error(fmt::format(
        "{} {} is not a valid regular expression: {}; write .* for anything, and \\ before a "
        "special character",
        flag, text, expression_->error()));
}

bool Pattern::Matches(std::string_view name) const {
  return re2::RE2::PartialMatch({name.data(), name.size()}, *expression_);
}

const std::string& Pattern::text() const { return expression_->pattern(); }

}  // namespace tfreplay
