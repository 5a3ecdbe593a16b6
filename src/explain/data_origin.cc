#include "explain/data_origin.h"

#include <cmath>

#include "base/text.h"
#include "core/varint.h"
#include "explain/upstream.h"
#include "format/tfrecord.h"
#include "replay/impact_watch.h"
#include "replay/step_counter.h"
#include "tensor/elements.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

// The innermost row of a tensor. Data is often cast on its way, so it is compared as float32.
struct Row {
  std::vector<float> numbers;
  size_t column = 0;  // Of the poison.

  static Row Around(const Tensor& tensor, int64_t part) {
    const int64_t length = tensor.shape().size() > 1 ? tensor.shape().back() : 1;
    Row row{.column = static_cast<size_t>(part % length)};
    for (int64_t i = part - part % length; std::ssize(row.numbers) < length; ++i)
      row.numbers.push_back(static_cast<float>(PartAt(tensor, i)));
    return row;
  }
  [[nodiscard]] bool IsPartOf(const std::vector<float>& others) const {
    const std::set<float> finite = [&] {
      std::set<float> all;
      std::ranges::copy_if(others, std::inserter(all, all.end()),
                           [](float one) { return std::isfinite(one); });
      return all;
    }();
    return std::ranges::all_of(
        numbers, [&](float one) { return !std::isfinite(one) || finite.contains(one); });
  }
};

std::vector<int64_t> PoisonedParts(const Tensor& tensor, Poison poison) {
  constexpr size_t kMostParts = 100'000;
  std::vector<int64_t> parts;
  if (!Holds(tensor, poison) || PartsPerElement(tensor.dtype()) != 1) return parts;
  for (int64_t i = 0, count = tensor.element_count(); i < count && parts.size() < kMostParts; ++i) {
    if (IsPoison(PartAt(tensor, i), poison)) parts.push_back(i);
  }
  return parts;
}

std::vector<float> NumbersInLine(std::string line) {
  std::ranges::replace_if(
      line,
      [](char c) { return std::string_view(";\t \"\r[]:").find(c) != std::string_view::npos; },
      ',');
  std::vector<float> numbers;
  for (const std::string& field : Split(line, ',')) {
    if (const auto number = ParseNumber<double>(field))
      numbers.push_back(static_cast<float>(*number));
  }
  return numbers;
}

// Keeps the first place whose row matches, or else the first that only holds the poison.
class OriginSearch {
 public:
  OriginSearch(Row row, Poison poison) : row_(std::move(row)), poison_(poison) {}

  void LookAt(const Tensor& tensor, const DataOrigin& holder) {
    if (tensor.dtype() == DType::kString && tensor.has_value()) {
      for (const std::string_view text : tensor.Strings()) {
        if (text.size() < kLongestPath) file_names_.insert(fs::path(text).filename());
      }
    }
    int64_t last_row = -1;
    for (const int64_t part : PoisonedParts(tensor, poison_)) {
      const int64_t row_number = part / (tensor.shape().size() > 1 ? tensor.shape().back() : 1);
      if (std::exchange(last_row, row_number) == row_number) continue;
      DataOrigin place = holder;
      place.index = Coordinates(tensor.shape(), part);
      const Row row = Row::Around(tensor, part);
      Note(std::move(place), row.column == row_.column && row_.IsPartOf(row.numbers));
    }
  }

  [[nodiscard]] bool IsNamed(const std::string& path) const {
    return file_names_.contains(fs::path(path).filename());
  }

  void LookAtFile(const std::string& path, std::string_view content) {
    TfRecordLength(content.substr(0, kTfRecordOverhead - 4)) ? LookAtRecords(path, content)
                                                             : LookAtLines(path, content);
  }

  [[nodiscard]] const std::optional<DataOrigin>& best() const { return best_; }

 private:
  static constexpr size_t kLongestPath = 4096;

  void Note(DataOrigin place, bool is_match) {
    // A row with no other number says nothing about where it came from.
    is_match &= std::ranges::any_of(row_.numbers, [](float one) { return std::isfinite(one); });
    place.is_same_row = is_match;
    place.candidates = 1;
    if (!best_ || (is_match && !best_->is_same_row)) {
      best_ = std::move(place);
    } else if (is_match == best_->is_same_row) {
      ++best_->candidates;
    }
  }

  void LookAtLines(const std::string& path, std::string_view content) {
    for (uint64_t line = 1; !content.empty(); ++line) {
      const std::string_view text = content.substr(0, content.find('\n'));
      content.remove_prefix(std::min(content.size(), text.size() + 1));
      if (text.find_first_of("nN") == std::string_view::npos) continue;
      const std::vector<float> numbers = NumbersInLine(std::string(text));
      if (std::ranges::any_of(numbers, [&](float one) { return IsPoison(one, poison_); }))
        Note({.file = path, .line = line}, row_.IsPartOf(numbers));
    }
  }

  // A FloatList and a serialised tensor both hold a row's bytes as they are.
  void LookAtRecords(const std::string& path, std::string_view content) {
    const std::string_view bytes(reinterpret_cast<const char*>(row_.numbers.data()),
                                 row_.numbers.size() * sizeof(float));
    for (uint64_t record = 0; content.size() >= kTfRecordOverhead; ++record) {
      const auto length = TfRecordLength(content.substr(0, kTfRecordOverhead - 4));
      if (!length || *length > content.size() - kTfRecordOverhead) return;
      if (content.substr(kTfRecordOverhead - 4, *length).find(bytes) != std::string_view::npos)
        Note({.file = path, .record = record}, true);
      content.remove_prefix(*length + kTfRecordOverhead);
    }
  }

  Row row_;
  Poison poison_;
  std::set<std::string> file_names_;
  std::optional<DataOrigin> best_;
};

// A Session's dataset holds its arrays and its file names as constants.
void LookAtConstants(const CallBegin& begin, OriginSearch& search) {
  tf::GraphDef graph;
  if (!graph.ParseFromString(begin.request.graph)) return;
  for (tf::NodeDef& node : *graph.mutable_node()) {
    if (node.op() != "Const" || !node.attr().contains("value")) continue;
    tf::TensorProto& value = *node.mutable_attr()->at("value").mutable_tensor();
    if (!IsHandle(static_cast<DType>(value.dtype())) &&
        value.tensor_shape().dim_size() + value.string_val_size() > 0)
      search.LookAt(TakeConstant(value), {.call = begin.id, .holder = node.name()});
  }
}

void LookAtFiles(Recording& source, OriginSearch& search) {
  std::map<uint64_t, std::pair<FileSeen, std::string>> reading;
  // A file's content comes before its name.
  source.Rewind(TensorValues::kSkip);
  while (const auto event = source.Next()) {
    if (const auto* file = std::get_if<FileSeen>(&*event);
        file != nullptr && file->kind == FileSeen::Kind::kBundled && search.IsNamed(file->path))
      reading[file->id] = {*file, ""};
  }
  source.Rewind(TensorValues::kRead);
  while (const auto event = reading.empty() ? std::nullopt : source.Next()) {
    const auto* part = std::get_if<FileContent>(&*event);
    if (part == nullptr || !reading.contains(part->file)) continue;
    auto& [file, content] = reading[part->file];
    if (content.append(part->bytes.view).size() < file.size) continue;
    search.LookAtFile(file.path, content);
    reading.erase(part->file);
  }
}

// A serialised name follows its length, so "f_1" is not found in "f_12".
bool NamesFunction(const std::string& graphs, const std::string& name) {
  std::string field;
  AppendVarint(field, name.size());
  return graphs.find(field + name) != std::string::npos;
}

// Returns the serialised graphs of the call's pipeline, joined. They are not parsed: a function
// counts as part of the pipeline if its name occurs anywhere in those bytes.
std::string GraphsBehind(Recording& source, CallId call) {
  std::set<CallId> calls = {call};
  for (const UpstreamCall& one : UpstreamOf(source, call)) calls.insert(one.id);
  std::map<std::string, std::string> functions;
  std::string graphs;
  source.Rewind(TensorValues::kSkip);
  while (const auto event = source.Next()) {
    const auto* begin = std::get_if<CallBegin>(&*event);
    if (begin == nullptr || begin->id > call) continue;
    const Request& request = begin->request;
    if (request.kind == CallKind::kAddFunction) {
      functions[NameAt(request.targets, 0)] = request.graph;
    } else if (!RunsEagerly(request.kind) || calls.contains(begin->id)) {
      graphs += request.graph;
    }
  }
  std::string called;
  for (const auto& [name, graph] : functions) {
    if (NamesFunction(graphs, name)) called += graph;
  }
  return graphs + called;
}

// Keras takes a batch in one call, and feeds it to the step in another.
uint64_t StepThatTook(Recording& source, CallId call, const Tensor& taken) {
  constexpr uint64_t kMostLaterCalls = 64;
  StepCounter steps;
  CallReader reader(source, TensorValues::kRead, [&](const Event& event) {
    if (std::holds_alternative<CallsLeftOut>(event)) steps.LoseCount();
  });
  for (auto next = reader.Next(); next && Number(next->begin.id) < Number(call) + kMostLaterCalls;
       next = reader.Next()) {
    const Request& request = next->begin.request;
    const uint64_t step = steps.Note(request.kind, UpdatedVariables(next->effects));
    const auto is_taken = [&](const Tensor& feed) { return feed.bytes() == taken.bytes(); };
    if (step > 0 && (next->begin.id == call ||
                     (next->begin.id > call && std::ranges::any_of(request.feeds, is_taken))))
      return step;
  }
  return 0;
}

}  // namespace

std::vector<int64_t> FirstPoisoned(const Tensor& tensor, Poison poison) {
  const std::vector<int64_t> parts = PoisonedParts(tensor, poison);
  return parts.empty() ? parts : Coordinates(tensor.shape(), parts.front());
}

DataOrigin FindDataOrigin(Recording& source, CallId call, const Tensor& taken, Poison poison) {
  const std::vector<int64_t> parts = PoisonedParts(taken, poison);
  if (parts.empty()) return {};
  std::set<CallId> upstream;
  for (const UpstreamCall& one : UpstreamOf(source, call)) upstream.insert(one.id);

  OriginSearch search(Row::Around(taken, parts.front()), poison);
  source.Rewind(TensorValues::kRead);
  while (const auto event = source.Next()) {
    const auto* begin = std::get_if<CallBegin>(&*event);
    if (begin == nullptr) continue;
    if (begin->id >= call) break;
    const Request& request = begin->request;
    if (request.kind == CallKind::kCreate || request.kind == CallKind::kExtend)
      LookAtConstants(*begin, search);
    for (size_t i = 0; upstream.contains(begin->id) && i < request.feeds.size(); ++i) {
      const bool is_eager = request.kind == CallKind::kExecute;
      search.LookAt(request.feeds[i], {.call = begin->id,
                                       .holder = is_eager ? NameAt(request.targets, 0)
                                                          : NameAt(request.feed_names, i)});
    }
  }
  if (!search.best() || !search.best()->is_same_row) LookAtFiles(source, search);
  DataOrigin origin = search.best().value_or(DataOrigin{});
  origin.index_in_call = Coordinates(taken.shape(), parts.front());
  origin.step = StepThatTook(source, call, taken);
  return origin;
}

std::optional<DatasetInvocation> FindPoisoner(Recording& source, CallId call, Poison poison) {
  const std::string graphs = GraphsBehind(source, call);
  const auto is_poisoned = [&](const std::vector<Tensor>& tensors) {
    return AnyHolds(tensors, poison);
  };
  source.Rewind(TensorValues::kRead);
  while (auto event = source.Next()) {
    auto* run = std::get_if<DatasetInvocation>(&*event);
    if (run != nullptr && is_poisoned(run->results) && NamesFunction(graphs, run->name) &&
        !is_poisoned(run->arguments) && !is_poisoned(run->captured) &&
        std::ranges::none_of(run->values, is_poisoned, &OutsideValue::outputs))
      return std::move(*run);
  }
  return std::nullopt;
}

}  // namespace tfreplay
