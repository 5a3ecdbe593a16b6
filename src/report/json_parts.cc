#include "report/json_parts.h"

#include <fmt/core.h>

#include <cmath>

#include "calls/signatures.h"
#include "core/assertion.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

std::string Base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i)
      bits = bits << 8 | (i < group.size() ? static_cast<uint8_t>(group[i]) : 0);
    for (size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string StringJson(std::string_view bytes) {
  try {
    return Json(bytes).dump();
  } catch (const Json::type_error&) {
    return Json{{"base64", Base64(bytes)}}.dump();
  }
}

std::string PartJson(const Tensor& tensor, int64_t index) {
  const std::string text = PartText(tensor, index);
  if (text == "-0") return "-0.0";  // Or parsers would take it for the integer.
  return std::isfinite(PartAt(tensor, index)) ? text : '"' + text + '"';
}

Json TypesJson(const std::vector<ListedCall::NamedType>& types) {
  Json list = Json::array();
  for (const auto& [name, dtype, shape] : types)
    list.push_back({{"name", name}, {"dtype", DTypeName(dtype)}, {"shape", shape}});
  return list;
}

}  // namespace

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string Document(const Json& fields) {
  Json document = {{"schema", 1}};
  document.update(fields);
  return Dump(document, 2) + "\n";
}

std::string WithField(std::string document, std::string_view name, std::string_view json) {
  TFREPLAY_ASSERT(document.ends_with("\n}\n"));
  document.resize(document.rfind("\n}"));
  return document.append(fmt::format(",\n  \"{}\": ", name)).append(json).append("\n}\n");
}

Json NumberJson(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

Json SlotJson(const TensorSlot& slot) {
  return {{"name", slot.key},
          {"tensor", slot.tensor},
          {"dtype", slot.dtype == DType::kInvalid ? Json() : Json(DTypeName(slot.dtype))},
          {"shape", OrNull(slot.shape)}};
}

Json DevicesJson(const std::vector<Device>& devices) {
  Json list = Json::array();
  for (const Device& device : devices) {
    list.push_back(
        {{"name", device.name}, {"type", device.type}, {"memory_bytes", device.memory_bytes}});
  }
  return list;
}

Json CallJson(const ListedCall& call) {
  return {{"call", Number(call.id)},
          {"kind", CallKindName(call.kind)},
          {"process", static_cast<uint32_t>(call.process)},
          {"thread", call.thread},
          {"session", Number(MakesSession(call.kind) ? call.id : call.session)},
          {"begin_us", call.begin_ns / 1000},
          {"duration_us", OrNull(call.duration_ns, Microseconds)},
          {"status", call.status},
          {"message", call.message},
          {"added_nodes", call.added_nodes},
          {"fetches", call.fetches},
          {"targets", call.targets},
          {"feeds", TypesJson(call.feeds)},
          {"outputs", TypesJson(call.outputs)}};
}

Json FewValuesJson(const Tensor& tensor) {
  constexpr int64_t kMostValues = 10000;
  return tensor.element_count() <= kMostValues ? Json::parse(ValuesJson(tensor)) : Json();
}

std::string ValuesJson(const Tensor& tensor) {
  if (!tensor.has_value() || tensor.dtype() == DType::kVariant) return "null";
  const std::vector<std::string_view> strings = tensor.Strings();
  const int64_t count = tensor.element_count();
  std::string text = "[";
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) text += ',';
    if (tensor.holds_strings()) {
      text += StringJson(strings[i]);
    } else if (PartsPerElement(tensor.dtype()) == 2) {
      text += '[' + PartJson(tensor, 2 * i) + ',' + PartJson(tensor, 2 * i + 1) + ']';
    } else {
      text += PartJson(tensor, i);
    }
  }
  return text + "]";
}

}  // namespace tfreplay
