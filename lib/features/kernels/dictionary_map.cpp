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

Range my_rows(const Communicator& comm, const GraphFile& graphs) {
  return BlockPartition{graphs.size(), comm.size()}.range(comm.rank());
}

/// Collective. Everything but the families.
DictionaryMap embed_and_cluster(const Communicator& comm, const GraphFile& graphs, const MapRecipe& recipe) {
  const auto map_mine = [&] { return map_graphs(graphs, my_rows(comm, graphs), *recipe.kernel, recipe.inputs); };
  GatheredKernel kernel =
      gather_kernel(comm, Kernel(comm.all_gather(comm.agreed(map_mine)), recipe.kernel->normalization));
  if (!comm.is_root()) return {};

  DictionaryMap map{.feature_ids = graphs.feature_ids(),
                    .pca = kernel_pca(dense_product(kernel.matrix), graphs.size(), recipe.clusters.dimensions),
                    .neighbors = std::move(kernel.neighbors)};
  Clustering clustering =
      kmeans(map.pca.embedding, recipe.clusters.count, recipe.clusters.restarts, recipe.inputs.seed);
  if (clustering.centroids.rows() < recipe.clusters.count) {
    warn(fmt::format("cluster.count is {}, but the {} embedding has only {} distinct points", recipe.clusters.count,
                     recipe.kernel->name, clustering.centroids.rows()));
  }
  map.clusters = std::move(clustering.labels);
  map.inertia = clustering.inertia;
  if (recipe.inputs.settings.save) map.kernel = std::move(kernel.matrix);
  return map;
}

}  // namespace

Options ClusterSettings::options() {
  return {integer_option("cluster.count", count, 1, 10'000, "clusters that k-means looks for"),
          integer_option("cluster.dimensions", dimensions, 1, 256, "dimensions of the kernel PCA"),
          integer_option("cluster.restarts", restarts, 1, 10'000, "runs of k-means; the best is kept")};
}

std::string MapRecipe::fingerprint(const std::string& graphs_fingerprint) const {
  using enum GraphKernel::Reads;
  MapRecipe copy = *this;
  return fingerprint_of(fmt::format("{} {} {} {} {}", graphs_fingerprint, kernel->name, inputs.seed,
                                    inputs.settings.save, kernel->reads == decoder ? inputs.decoder->sha256 : ""),
                        join({kernel->reads == wl_options ? copy.inputs.settings.wl_options() : Options{},
                              copy.clusters.options(), copy.families.options()}));
}

FeatureMap map_graphs(const GraphFile& graphs, Range rows, const GraphKernel& kernel, const KernelInputs& inputs) {
  FeatureMap map;
  graphs.for_each_batch(rows,
                        [&](const std::vector<FeatureGraph>& batch) { map.append(kernel.map_all(batch, inputs)); });
  return map;
}

DictionaryMap make_map(const Communicator& comm, const GraphFile& graphs, const Activations& activations,
                       const MapRecipe& recipe) {
  comm.on_root([&] { require_room_for_kernel(graphs.size()); });
  DictionaryMap map = embed_and_cluster(comm, graphs, recipe);
  if (recipe.kernel->name == role_kernel && recipe.families.resamples > 0) {
    const std::vector<FeatureGraph> mine = comm.agreed([&] { return graphs.read(my_rows(comm, graphs)); });
    map.families =
        consensus_families(comm, activations, mine, recipe.inputs.graphs.window, recipe.families, recipe.inputs.seed);
  } else if (comm.is_root()) {
    map.families = plain_families(map.neighbors, recipe.families, recipe.inputs.seed);
  }
  if (comm.is_root()) map.families.names = name_families(graphs, map.families.labels);
  return map;
}

}  // namespace mechgraph
