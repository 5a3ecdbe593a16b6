// Reads environment variables, and tells which of them affect TensorFlow.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tfreplay {

using Environment = std::map<std::string, std::string>;

Environment CurrentEnvironment();

// Whether a variable changes what TensorFlow computes, or how fast. Only these are recorded, and
// only these are taken from a recording.
bool SteersTensorFlow(std::string_view name);

// Keeps only the variables for which SteersTensorFlow holds.
Environment SteeringPart(Environment environment);

}  // namespace tfreplay
