// Tells whether two calls that failed with the same code failed for the same reason.
//
// TensorFlow rewords its messages from version to version, so its own words prove little. What
// lasts is the node that failed, and the text that the user gave an assertion.
#pragma once

#include "tfreplay/call.h"

namespace tfreplay {

// Also true if the calls had an error in common, and timing made each report another.
bool AreSameError(const Response& a, const Response& b);

}  // namespace tfreplay
