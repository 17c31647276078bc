#include "features/pipeline/neighbor_likeness.hpp"

#include "features/activations/correlation.hpp"

namespace mechgraph {
namespace {

using ByKernel = std::map<std::string, std::vector<Likeness>>;

float cosine_of_rows(const Decoder& decoder, FeatureId a, FeatureId b) {
  const auto vector_of = [&](FeatureId id) {
    return Eigen::Map<const Eigen::VectorXf>(decoder.rows[id].data(), decoder.rows.range(id).size());
  };
  return vector_of(a).dot(vector_of(b)) / (vector_of(a).norm() * vector_of(b).norm());
}

/// Visits each neighbour of a row in each map, with its place among that map's.
template <typename Visit>
void visit_neighbors(const std::map<std::string, NeighborLists>& maps, Index row, const Visit& visit) {
  for (const auto& [kernel, lists] : maps) {
    for (Index place = row * neighbor_count; place < (row + 1) * neighbor_count; ++place) {
      if (lists.values[place].item >= 0) visit(kernel, place, lists.values[place]);
    }
  }
}

void add_cosines(ByKernel& all, const GraphFile& graphs, const std::map<std::string, NeighborLists>& maps,
                 const Decoder* decoder) {
  const std::vector<FeatureId> ids = graphs.feature_ids();
  // The map of `role` has its similarities already.
  FeatureMap roles = maps.size() > maps.count(role_kernel)
                         ? map_graphs(graphs, {0, graphs.size()}, find_kernel(role_kernel), {})
                         : FeatureMap();
  sort_rows_by_key(roles);
#pragma omp parallel for schedule(dynamic, 64)
  for (Index row = 0; row < std::ssize(ids); ++row) {
    visit_neighbors(maps, row, [&](const std::string& kernel, Index place, const Neighbor& neighbor) {
      Likeness& pair = all.at(kernel)[place];
      pair.role_similarity = kernel == role_kernel
                                 ? neighbor.similarity
                                 : static_cast<float>(sorted_cosine(roles[row], roles[neighbor.item]));
      if (decoder != nullptr) pair.decoder_cosine = cosine_of_rows(*decoder, ids[row], ids[neighbor.item]);
    });
  }
}

}  // namespace

ByKernel measure_likeness(const Communicator& comm, const GraphFile& graphs,
                          const std::map<std::string, NeighborLists>& maps, const Path& activations,
                          const Decoder* decoder) {
  ActivationReader reader = comm.agreed([&] { return ActivationReader(activations); });
  const Correlated side{&reader, comm.from_root([&] { return graphs.peaks(); })};
  const std::vector<FeatureId> ids = graphs.feature_ids();
  std::vector<FeaturePair> pairs;
  for (Index row = 0; row < std::ssize(ids); ++row) {
    visit_neighbors(maps, row, [&](const std::string& /*kernel*/, Index /*place*/, const Neighbor& neighbor) {
      pairs.push_back({ids[row], ids[neighbor.item]});
    });
  }
  const std::vector<float> correlations = correlate(comm, side, side, pairs).value();

  ByKernel all;
  comm.on_root([&] {
    for (const auto& [kernel, lists] : maps) all[kernel].resize(lists.values.size());
    auto correlation = correlations.begin();
    for (Index row = 0; row < std::ssize(ids); ++row) {
      visit_neighbors(maps, row, [&](const std::string& kernel, Index place, const Neighbor& /*neighbor*/) {
        all[kernel][place].correlation = *correlation++;
      });
    }
    add_cosines(all, graphs, maps, decoder);
  });
  return all;
}

}  // namespace mechgraph
