// Builds the pieces that several JSON reports share.
#pragma once

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "report/holdings.h"
#include "report/inspection.h"

namespace tfreplay {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json, int indent = -1);
// `fields`, after "schema": 1.
std::string Document(const Json& fields);
// Adds a last field, whose value is JSON text, to a document.
std::string WithField(std::string document, std::string_view name, std::string_view json);

// JSON has no infinities or NaNs, so they become the strings "inf", "-inf" and "nan".
Json NumberJson(double value);
template <typename Items, typename Convert>
Json ListOf(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// Each gives null for an empty text, an empty optional or CallId::kNone.
inline Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
template <typename Value, typename Convert = std::identity>
Json OrNull(const std::optional<Value>& value, const Convert& convert = {}) {
  return value ? Json(convert(*value)) : Json();
}
inline Json CallOrNull(CallId call) { return call == CallId::kNone ? Json() : Json(Number(call)); }

inline double Microseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

// An object with every kind up to `last` as a key, and the later ones that occur.
template <typename Value, typename Convert>
Json ByOutsideKind(std::map<OutsideKind, Value> values, OutsideKind last, const Convert& convert) {
  Json json = Json::object();
  for (int i = 1; i <= static_cast<int>(OutsideKind::kService); ++i) {
    const auto kind = static_cast<OutsideKind>(i);
    if (kind > last && !values.contains(kind)) continue;
    std::string key(OutsideKindName(kind));
    std::ranges::replace(key, ' ', '_');
    json[key] = convert(values[kind]);
  }
  return json;
}

Json SlotJson(const TensorSlot& slot);
Json DevicesJson(const std::vector<Device>& devices);
Json CallJson(const ListedCall& call);

// A flat array in row-major order, as text: a tree of values would take 16 bytes for each. A
// complex element is a pair, and a string that is not UTF-8 is {"base64": ...}.
std::string ValuesJson(const Tensor& tensor);
// Null for a tensor that is too large to be part of a report.
Json FewValuesJson(const Tensor& tensor);

}  // namespace tfreplay
