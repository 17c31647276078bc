#include "features/pipeline/results.hpp"

#include "features/kernels/map_file.hpp"

namespace mechgraph {

RunResults::RunResults(const RunFolder& folder, const std::vector<std::string>& kernels)
    : graphs(folder.graphs()), vocabulary(graphs.vocabulary()) {
  graphs.for_each_batch({0, graphs.size()}, [&](const std::vector<FeatureGraph>& batch) {
    for (const FeatureGraph& graph : batch) types.push_back(static_cast<std::int32_t>(vocabulary.type_of(graph)));
  });
  for (const std::string& kernel : kernels) {
    DictionaryMap map = read_map(folder.map(kernel));
    if (map.feature_ids != graphs.feature_ids()) {
      bad_input("{} is not a map of the graphs in {}", folder.map(kernel).string(), folder.graphs().string());
    }
    Purity scores = purity(map.clusters, types);
    maps.push_back({kernel, std::move(map), std::move(scores)});
  }
}

}  // namespace mechgraph
