#include "report/junit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace tfreplay {
namespace {

std::string Escaped(std::string_view raw) {
  const std::string text = PrintableLines(raw);
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {
      escaped += "\uFFFD";  // XML has no way to write those two.
      i += 2;
    } else if (std::string_view("<>&\"").find(text[i]) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(text[i]));
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

std::string CaseXml(const std::string& suite, const TestCase& one) {
  const std::string body =
      one.result == TestCase::Result::kPassed
          ? fmt::format("<system-out>{}</system-out>", Escaped(one.text))
          : fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)",
                        one.result == TestCase::Result::kFailure ? "failure" : "error",
                        Escaped(one.verdict), Escaped(Abridged(one.text, 200)), Escaped(one.text));
  return fmt::format(
      "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n      {}\n    </testcase>\n",
      Escaped(suite), Escaped(Printable(one.name)), one.seconds, body);
}

}  // namespace

std::string ToJunit(const std::string& suite, const std::vector<TestCase>& cases) {
  std::string body;
  double seconds = 0;
  for (const TestCase& one : cases) {
    body += CaseXml(suite, one);
    seconds += one.seconds;
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"{}\" "
      "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"0\" time=\"{:.3f}\">\n{}  "
      "</testsuite>\n</testsuites>\n",
      Escaped(suite), cases.size(),
      std::ranges::count(cases, TestCase::Result::kFailure, &TestCase::result),
      std::ranges::count(cases, TestCase::Result::kError, &TestCase::result), seconds, body);
}

}  // namespace tfreplay
