// Small graphs, written as text.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>
#include "proto/graph.pb.h"
#include "support.h"

#define ASSERT_OK(expression)                      \
  do {                                             \
    const Status result = (expression);            \
    ASSERT_TRUE(result.ok()) << result.ToString(); \
  } while (false)

namespace tfreplay {

inline std::string Node(const std::string& name, const std::string& op, const std::string& rest) {
  return "node { name: '" + name + "' op: '" + op + "' " + rest + " }";
}

inline std::string Attr(const std::string& name, const std::string& value) {
  return " attr { key: '" + name + "' value { " + value + " } }";
}

inline std::string Inputs(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += " input: '" + name + "'";
  return text;
}

inline std::string FloatAttr(const std::string& name = "T") { return Attr(name, "type: DT_FLOAT"); }

inline std::string Constant(const std::string& name, const std::string& type,
                            const std::string& value) {
  return Node(name, "Const",
              Attr("dtype", "type: " + type) +
                  Attr("value", "tensor { dtype: " + type + " " + value + " }"));
}

// `name` is a square matrix of random floats.
inline std::string RandomMatrix(const std::string& name, int side) {
  return Constant(name + "/size", "DT_INT32",
                  "tensor_shape { dim { size: 2 } } int_val: " + std::to_string(side)) +
         Node(name, "RandomUniform",
              Inputs({name + "/size"}) + Attr("T", "type: DT_INT32") + FloatAttr("dtype"));
}

inline std::string GraphOf(const std::string& nodes) {
  return Serialised<tf::GraphDef>("versions { producer: 38 }" + nodes);
}

}  // namespace tfreplay
