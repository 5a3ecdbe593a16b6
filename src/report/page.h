// Renders a result as one HTML page that needs no other file. The page's script, in web/, draws it
// from the data that is embedded in the page.
#pragma once

#include <string>
#include <string_view>

namespace tfreplay {

struct Page {
  std::string command;
  std::string source;
  int exit_status = 0;
  std::string text;
  std::string report;  // What --json prints.
  std::string charts;  // JSON too; see charts.h.
  std::string next;    // A command to type.
};

std::string ToHtml(const Page& page);

// Made from web/ by the build.
extern const std::string_view kPageTemplate;

}  // namespace tfreplay
