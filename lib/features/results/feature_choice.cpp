#include "features/results/feature_choice.hpp"

#include <numeric>
#include <set>

namespace mechgraph {

Options FeatureChoice::options() {
  return {integers_option("feature", features, 0, max_features, "only this feature"),
          integers_option("family", families, 0, max_features, "only this family's features")};
}

std::vector<Index> FeatureChoice::rows(const RunReader& run, bool is_member) const {
  if (features.empty() && families.empty()) {
    std::vector<Index> all(run.graphs.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::set<Index> chosen;
  for (const Index feature : features) {
    if (!is_member || std::ranges::binary_search(run.feature_ids, feature)) chosen.insert(run.row_of(feature));
  }
  const std::vector<std::vector<Index>> members = members_of(run.map(run.main_kernel()).families.labels);
  for (const Index family : families) {
    if (family < std::ssize(members)) {
      chosen.insert(members[family].begin(), members[family].end());
    } else if (!is_member) {
      bad_input("there is no family {}: {}", family, numbers_in_use(std::ssize(members)));
    }
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace mechgraph
