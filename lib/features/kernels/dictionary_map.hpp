#pragma once

#include <string>
#include <vector>

#include "features/graphs/graph_file.hpp"
#include "features/kernels/families.hpp"
#include "features/kernels/kernels.hpp"
#include "similarity/kernel_pca.hpp"
#include "similarity/neighbors.hpp"
#include "similarity/packed_map.hpp"
#include "similarity/scores.hpp"

namespace mechgraph {

struct ClusterSettings {
  Index count = 10;
  Index dimensions = 2;
  Index restarts = 20;

  Options options();
};

/// How many shared entries of two features' maps are kept to explain their similarity.
inline constexpr Index reasons_per_neighbor = 4;

/// The selected features as one kernel sees them. Every array has a row for each feature.
struct DictionaryMap {
  std::vector<FeatureId> feature_ids;
  KernelPca pca;
  Labels clusters;
  double inertia = 0;
  /// Items are rows, not feature ids.
  NeighborLists neighbors;
  Families families;
  /// The kernel matrix, [N, N], or empty.
  std::vector<float> kernel;
  /// The recall of the search for neighbours.
  double recall = 1;
  /// By cluster. Empty in a stored run without motifs.
  std::vector<GroupMotif> cluster_motifs;
  /// These three come from `RoleHalves`, so only `role` has them. They are stored because its neighbours are compared
  /// on halves of the text, which cannot be rebuilt from the graphs.
  std::vector<float> own_similarity;
  float chance = 0;
  std::vector<MapEntry> reasons;

  bool lacks_role(Index row) const { return !own_similarity.empty() && own_similarity[row] <= chance; }
};

/// The rows of each family, first those that are nearest to most others of it.
std::vector<std::vector<Index>> ranked_members(const DictionaryMap& map);

struct MapRecipe {
  const GraphKernel* kernel;
  KernelInputs inputs;
  ClusterSettings clusters;
  FamilySettings families;

  bool has_consensus() const { return kernel->name == role_kernel && families.resamples > 0; }
  /// Covers only the options that this kernel reads.
  std::string fingerprint(const std::string& graphs_fingerprint) const;
};

/// The kernel's feature map of the graphs at `rows`.
FeatureMap map_graphs(const GraphFile& graphs, Range rows, const GraphKernel& kernel, const KernelInputs& inputs);
/// Collective. The kernel's feature map of all graphs, packed, on every rank.
PackedMap pack_graphs(const Communicator& comm, const GraphFile& graphs, const GraphKernel& kernel,
                      const KernelInputs& inputs);

/// Collective. The result is on the root, and its families have no names yet. Only `role`
/// reads the activations, and of those only the tokens.
DictionaryMap make_map(const Communicator& comm, const GraphFile& graphs, const Activations& activations,
                       const MapRecipe& recipe);

}  // namespace mechgraph
