#include "io/table.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <cmath>

namespace mechgraph {
std::string figure(double number, int decimals) {
  if (std::isnan(number)) return "unknown";
  // What rounds to 0 has no sign.
  return fmt::format("{:.{}f}", std::abs(number) < 0.5 * std::pow(10, -decimals) ? 0 : number, decimals);
}

std::string percentage(double share) {
  return std::isnan(share) ? "undefined" : fmt::format("{:.1f}%", 100 * share);
}

}  // namespace mechgraph
