// Lets several lambdas serve as one visitor for std::visit.
#pragma once

namespace tfreplay {

template <typename... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <typename... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace tfreplay
