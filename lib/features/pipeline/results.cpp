#include "features/pipeline/results.hpp"

#include "features/kernels/map_file.hpp"

namespace mechgraph {

RunResults::RunResults(const RunFolder& folder, const std::vector<std::string>& kernels)
    : graphs(folder.graphs()), vocabulary(graphs.vocabulary()) {
  graphs.for_each_batch({0, graphs.size()}, [&](const std::vector<FeatureGraph>& batch) {
    for (const FeatureGraph& graph : batch) types.push_back(static_cast<std::int32_t>(vocabulary.type_of(graph)));
  });
  for (const std::string& kernel : kernels) {
    DictionaryMap map = read_map(folder.map(kernel), graphs);
    Purity scores = purity(map.clusters, types);
    maps.push_back({kernel, std::move(map), std::move(scores)});
  }
}

const RunResults::Map& RunResults::main_map() const {
  return *std::ranges::find(maps, main_kernel(column(maps, &Map::kernel)), &Map::kernel);
}

}  // namespace mechgraph
