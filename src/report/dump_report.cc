#include "report/dump_report.h"

#include <fmt/core.h>
#include <map>
#include <span>
#include "base/text.h"
#include "report/json_parts.h"
#include "report/text_writer.h"
#include "report/watched_tensor.h"
#include "tensor/slice.h"

namespace tfreplay {
namespace {

void WriteRuns(const DumpReport& report, TextWriter& out) {
  constexpr size_t kMostRuns = 20;
  std::map<uint64_t, uint64_t> counts;
  for (const DumpReport::Item& item : report.items) ++counts[item.run];
  std::vector<TextWriter::Row> rows = {{"run", "tensors", "fetches and targets"}};
  for (const auto& [number, metadata] : report.runs) {
    std::vector<std::string> names = metadata.output_names;
    names.insert(names.end(), metadata.target_nodes.begin(), metadata.target_nodes.end());
    if (rows.size() <= kMostRuns)
      rows.push_back({std::to_string(number), std::to_string(counts[number]), JoinSome(names, 4)});
  }
  out.Line();
  out.Table(rows, "rrl");
  if (report.runs.size() > kMostRuns)
    out.Line(fmt::format("and {} more", report.runs.size() - kMostRuns));
}

}  // namespace

std::string DumpText(const DumpReport& report) {
  constexpr int64_t kMostShown = 1000;
  TextWriter out;
  const std::string part =
      report.items.size() < report.all_tensors ? fmt::format("{} of ", report.items.size()) : "";
  out.Line(fmt::format("{}: dump, {}{} in {}", report.path, part,
                       Count(report.all_tensors, "tensor"), Count(report.runs.size(), "run")));
  for (const std::string& loss : report.losses) out.Line(loss, 2);
  if (!report.lists && !report.neighbours) WriteRuns(report, out);
  for (const DumpReport::Item& item :
       std::span(report.items).first(report.lists ? report.items.size() : 0)) {
    out.Line(fmt::format("run {}  {}", item.run, WatchedTensorText(item.tensor)));
    if (item.printed) out.Paragraph(TensorText(*item.printed, kMostShown), 2);
  }
  if (report.neighbours) {
    const auto& [node, around] = *report.neighbours;
    out.Line(fmt::format("{} ({})", node, around.op));
    for (const std::string& input : around.inputs) out.Line("input     " + input, 2);
    for (const std::string& consumer : around.consumers) out.Line("consumer  " + consumer, 2);
  }
  return out.text();
}

std::string ToJson(const DumpReport& report) {
  const auto run_json = [](const auto& entry) {
    const CoreMetadata& run = entry.second;
    return Json{{"run", entry.first},
                {"global_step", run.global_step},
                {"session_run_index", run.session_run_index},
                {"feeds", run.input_names},
                {"fetches", run.output_names},
                {"targets", run.target_nodes}};
  };
  Json json = {{"source", "dump"},
               {"complete", report.losses.empty()},
               {"losses", report.losses},
               {"tensors", report.items.size()},
               {"runs", ListOf(report.runs, run_json)}};
  if (const auto& found = report.neighbours)
    json["neighbours"] = {{"node", found->first},
                          {"op", found->second.op},
                          {"inputs", found->second.inputs},
                          {"consumers", found->second.consumers}};
  if (!report.lists) return Document(json);

  std::string list = "[";
  for (const DumpReport::Item& item : report.items) {
    list +=
        (list.size() == 1 ? "\n    " : ",\n    ") + WatchedTensorJson("run", item.run, item.tensor);
    if (item.printed)
      list.insert(list.size() - 1,
                  fmt::format(R"(,"values_shape":{},"values":{})", ShapeText(item.printed->shape()),
                              ValuesJson(*item.printed)));
  }
  return WithField(Document(json), "list", list + "]");
}

}  // namespace tfreplay
