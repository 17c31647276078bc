#include "features/results/caveats.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "features/codes/codes.hpp"

namespace mechgraph {

std::string health_caveat(const Json& summary) {
  const Json health = summary.value("health", Json());
  if (health.contains("passed") && health["passed"] != true) {
    return "The dictionary FAILED the health check, and the run went on under --sae.check false. It is most likely fed "
           "wrongly.";
  }
  const Json explained = summary.value("explained_variance", Json());
  if (!explained.is_number() || explained >= least_explained_variance) return "";
  if (health.is_null()) {
    return "The dictionary explains so little that it is most likely fed wrongly. Check its model, hook and scale with "
           "`mechgraph inspect`.";
  }
  return "The dictionary passed the health check, but explains little of this text. It is weak, or the text is unlike "
         "its own.";
}

std::string describe_reading(const Json& summary) {
  std::vector<std::string> clauses;
  if (const Json health = summary.value("health", Json()); health.contains("overrides"))
    clauses.push_back(health["overrides"]);
  if (const Index masked = summary.value("masked_tokens", Index{0}); masked > 0) {
    clauses.push_back(fmt::format("masked tokens, at which no feature was read: {}", with_commas(masked)));
  }
  if (const Index outliers = summary.value("outlier_tokens", Index{0}); outliers > 0) {
    clauses.push_back(
        fmt::format("tokens far above the median norm, left out of the explained variance: {}", with_commas(outliers)));
  }
  return fmt::to_string(fmt::join(clauses, "; "));
}

}  // namespace mechgraph
