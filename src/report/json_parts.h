// The pieces that several JSON reports share.
#pragma once

#include <nlohmann/json.hpp>

#include "report/inspection.h"

namespace tfreplay {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json, int indent = -1);
// `fields`, after "schema": 1.
std::string Document(const Json& fields);

// JSON has no infinities or NaNs, so they become the strings "inf", "-inf" and "nan".
Json NumberJson(double value);
template <typename Items, typename Convert>
Json ListOf(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

inline Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json DevicesJson(const std::vector<Device>& devices);
Json CallJson(const ListedCall& call);

// A flat array in row-major order, as text: a tree of values would take 16 bytes for each. A
// complex element is a pair, and a string that is not UTF-8 is {"base64": ...}.
std::string ValuesJson(const Tensor& tensor);

}  // namespace tfreplay
