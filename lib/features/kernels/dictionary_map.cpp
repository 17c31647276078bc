#include "features/kernels/dictionary_map.hpp"

#include <unistd.h>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "parallel/partition.hpp"
#include "similarity/gathered_kernel.hpp"
#include "similarity/kmeans.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {
namespace {

void require_room_for_kernel(Index n) {
  const double needed = static_cast<double>(n) * n * sizeof(float);
  const double present = static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
  if (needed > present) {
    bad_input("the kernel of {} features takes {:.0f} GB on rank 0, whose node has {:.0f} GB. Lower --select.count",
              with_commas(n), needed / 1e9, present / 1e9);
  }
}

/// Collective. Each rank maps its block of the graphs, and all get the whole.
FeatureMap map_graphs(const Communicator& comm, const GraphFile& graphs, const MapRecipe& recipe) {
  FeatureMap mine;
  comm.agree([&] {
    const Range rows = BlockPartition{graphs.size(), comm.size()}.range(comm.rank());
    graphs.for_each_batch(rows, [&](const std::vector<FeatureGraph>& batch) {
      for (const FeatureGraph& graph : batch) mine.push_back(recipe.kernel->map(graph, recipe.graphs, recipe.settings));
    });
  });
  return comm.all_gather(mine);
}

}  // namespace

Options ClusterSettings::options() {
  return {integer_option("cluster.count", count, 1, 10'000, "clusters that k-means looks for"),
          integer_option("cluster.dimensions", dimensions, 1, 256, "dimensions of the kernel PCA"),
          integer_option("cluster.restarts", restarts, 1, 10'000, "runs of k-means; the best is kept")};
}

std::string MapRecipe::fingerprint(const std::string& graphs_fingerprint) const {
  MapRecipe copy = *this;
  return fingerprint_of(
      fmt::format("{} {} {} {}", graphs_fingerprint, kernel->name, seed, settings.save),
      join({kernel->reads_wl_options ? copy.settings.wl_options() : Options{}, copy.clusters.options()}));
}

DictionaryMap make_map(const Communicator& comm, const GraphFile& graphs, const MapRecipe& recipe) {
  comm.on_root([&] { require_room_for_kernel(graphs.size()); });
  GatheredKernel kernel = gather_kernel(comm, CosineKernel(map_graphs(comm, graphs, recipe)));
  if (!comm.is_root()) return {};

  DictionaryMap map{.feature_ids = graphs.feature_ids(),
                    .pca = kernel_pca(dense_product(kernel.matrix), graphs.size(), recipe.clusters.dimensions),
                    .neighbors = std::move(kernel.neighbors)};
  Clustering clustering = kmeans(map.pca.embedding, recipe.clusters.count, recipe.clusters.restarts, recipe.seed);
  if (clustering.centroids.rows() < recipe.clusters.count) {
    warn(fmt::format("cluster.count is {}, but the {} embedding has only {} distinct points", recipe.clusters.count,
                     recipe.kernel->name, clustering.centroids.rows()));
  }
  map.clusters = std::move(clustering.labels);
  map.inertia = clustering.inertia;
  if (recipe.settings.save) map.kernel = std::move(kernel.matrix);
  return map;
}

}  // namespace mechgraph
