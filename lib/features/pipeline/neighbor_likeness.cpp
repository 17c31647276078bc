#include "features/pipeline/neighbor_likeness.hpp"

#include "features/activations/correlation.hpp"
#include "job/ranks/partition.hpp"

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

/// Collective.
void add_role_similarities(const Communicator& comm, ByKernel& all, const GraphFile& graphs, const KernelInputs& inputs,
                           const std::map<std::string, NeighborLists>& maps) {
  const PackedMap roles = pack_graphs(comm, graphs, find_kernel(role_kernel), inputs);
  const Range mine = BlockPartition{graphs.size(), comm.size()}.range(comm.rank());
#pragma omp parallel
  {
    SpreadRow own(roles);
#pragma omp for schedule(dynamic, 64)
    for (Index row = mine.begin; row < mine.end; ++row) {
      own.load(row);
      visit_neighbors(maps, row, [&](const std::string& kernel, Index place, const Neighbor& neighbor) {
        all.at(kernel)[place].role_similarity = own.similarity(neighbor.item);
      });
    }
  }
  for (auto& [kernel, pairs] : all)
    comm.all_gather_in_place<Likeness>(pairs, {mine.begin * neighbor_count, mine.end * neighbor_count});
}

}  // namespace

ByKernel measure_likeness(const Communicator& comm, const GraphFile& graphs, const KernelInputs& inputs,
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
  for (const auto& [kernel, lists] : maps) all[kernel].resize(lists.values.size());
  add_role_similarities(comm, all, graphs, inputs, maps);
  if (!comm.is_root()) return {};
  auto correlation = correlations.begin();
  for (Index row = 0; row < std::ssize(ids); ++row) {
    visit_neighbors(maps, row, [&](const std::string& kernel, Index place, const Neighbor& neighbor) {
      Likeness& pair = all[kernel][place];
      pair.correlation = *correlation++;
      if (decoder != nullptr) pair.decoder_cosine = cosine_of_rows(*decoder, ids[row], ids[neighbor.item]);
    });
  }
  return all;
}

}  // namespace mechgraph
