#include "core/assertion.h"

#include <stdexcept>
#include <string>

namespace tfreplay {

void FailAssertion(const char* condition, const char* function) {
  throw std::logic_error(std::string("this is a bug in tfreplay; please report it: `") + condition +
                         "` does not hold in " + function);
}

}  // namespace tfreplay
