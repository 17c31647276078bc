#pragma once

#include <string>
#include <vector>

#include "features/graphs/graph_file.hpp"
#include "features/kernels/kernels.hpp"
#include "similarity/kernel_pca.hpp"
#include "similarity/neighbors.hpp"
#include "similarity/scores.hpp"

namespace mechgraph {

struct ClusterSettings {
  Index count = 10;
  Index dimensions = 2;
  Index restarts = 20;

  Options options();
};

/// The selected features as one kernel sees them. Every array has a row for each feature.
struct DictionaryMap {
  std::vector<FeatureId> feature_ids;
  KernelPca pca;
  Labels clusters;
  double inertia = 0;
  /// Items are rows, not feature ids.
  std::vector<Neighbors> neighbors;
  /// [N, N], or empty.
  std::vector<float> kernel;
};

struct MapRecipe {
  const GraphKernel* kernel;
  GraphSettings graphs;
  KernelSettings settings;
  ClusterSettings clusters;
  Index seed;

  /// Covers only the options that this kernel reads.
  std::string fingerprint(const std::string& graphs_fingerprint) const;
};

/// Collective. The result is on the root.
DictionaryMap make_map(const Communicator& comm, const GraphFile& graphs, const MapRecipe& recipe);

}  // namespace mechgraph
