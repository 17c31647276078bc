#include "features/kernels/dictionary_map.hpp"

#include "base/memory.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/kernels/role_halves.hpp"
#include "job/migrate/configs.hpp"
#include "job/migrate/features.hpp"
#include "job/output.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/gathered_kernel.hpp"
#include "similarity/implicit_pca.hpp"
#include "similarity/kmeans.hpp"
#include "similarity/search.hpp"

namespace mechgraph {
namespace {

/// The bytes left free for the buffers of BLAS, and the stacks and heaps of threads.
constexpr double working_room = 5e8;

/// Whether to gather the whole kernel matrix. Call it on the root, which would hold the matrix.
bool gathers(const KernelSettings& settings, Normalization normalization, Index n) {
  const double needed = static_cast<double>(n) * n * sizeof(float);
  const double left = memory_left();
  // The other half is for the feature map, and for what the libraries take as they go.
  const bool fits = needed <= left / 2;
  // A product with cosines goes through the feature map, which is always faster. Any other would compute the matrix
  // anew.
  if (settings.solver != "gathered" && !settings.save)
    return settings.solver == "auto" && normalization != Normalization::cosine && fits;
  if (needed + working_room > left) {
    bad_input(
        "the kernel of {} features takes {:.1f} GB on rank 0, which has {:.1f} GB to spare within its node, cgroup and "
        "rlimit. "
        "Lower --select.count, or use --kernel.solver implicit without --kernel.save",
        with_commas(n), needed / 1e9, std::max(left - working_room, 0.0) / 1e9);
  }
  return true;
}

Range my_rows(const Communicator& comm, const GraphFile& graphs) {
  return BlockPartition{graphs.size(), comm.size()}.range(comm.rank());
}

/// Collective.
Kernel whole_kernel(const Communicator& comm, const GraphFile& graphs, const MapRecipe& recipe) {
  const auto mine = [&] { return map_graphs(graphs, my_rows(comm, graphs), *recipe.kernel, recipe.inputs); };
  return Kernel(comm.all_gather(comm.agreed(mine)), recipe.kernel->normalization);
}

/// Collective. The embedding, the neighbours and the matrix, on the root.
DictionaryMap embed_gathered(const Communicator& comm, const GraphFile& graphs, const MapRecipe& recipe) {
  GatheredKernel kernel = gather_kernel(comm, whole_kernel(comm, graphs, recipe));
  if (!comm.is_root()) return {};
  DictionaryMap map{.pca = kernel_pca(dense_product(kernel.matrix), graphs.size(), recipe.clusters.dimensions),
                    .neighbors = std::move(kernel.neighbors)};
  if (recipe.inputs.settings.save) map.kernel = std::move(kernel.matrix);
  return map;
}

/// Collective. Gives the map of `role` its neighbours and families.
void compare_across_halves(const Communicator& comm, DictionaryMap& map, const GraphFile& graphs,
                           const Activations& activations, const MapRecipe& recipe) {
  const Index seed = recipe.inputs.seed;
  release_freed_memory();
  const RankEvents events{my_rows(comm, graphs), [&](Range rows) { return graphs.read(rows, {.events = true}); }};
  const RoleHalves halves(comm, activations, events, recipe.inputs);
  map.own_similarity = halves.own_similarity();
  map.chance = halves.chance();
  if (const Index lacking = std::ranges::count_if(map.own_similarity, [&](float own) { return own <= map.chance; })) {
    note(
        fmt::format("role: {} of {} features are no more alike on two halves of the text than by chance, and get no "
                    "neighbours and no family",
                    with_commas(lacking), with_commas(graphs.size())));
  }
  release_freed_memory();
  const FoundNeighbors found =
      find_neighbors(comm, halves.map(), {family_candidates(graphs.size(), recipe.families), seed});
  map.neighbors = found.lists.nearest(neighbor_count);
  map.recall = found.recall;
  release_freed_memory();
  map.families = role_families(comm, halves, found.lists, recipe.families, seed);
  map.reasons = halves.reasons(map.neighbors, reasons_per_neighbor);
}

void add_clusters(DictionaryMap& map, const MapRecipe& recipe) {
  Clustering clustering =
      kmeans(map.pca.embedding, recipe.clusters.count, recipe.clusters.restarts, recipe.inputs.seed);
  if (clustering.centroids.rows() < recipe.clusters.count) {
    warn(fmt::format("cluster.count is {}, but the {} embedding has only {} distinct points", recipe.clusters.count,
                     recipe.kernel->name, clustering.centroids.rows()));
  }
  map.clusters = std::move(clustering.labels);
  map.inertia = clustering.inertia;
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
  // Only a consensus leaves features unassigned.
  if (!has_consensus()) copy.families.min_membership = 0;
  KernelSettings& settings = copy.inputs.settings;
  const std::string hash = fingerprint_of(
      fmt::format("{} {} {} {} {} {}", graphs_fingerprint, settings.solver, kernel->name, inputs.seed, settings.save,
                  kernel->reads == decoder ? inputs.decoder->sha256 : ""),
      fingerprinted_run_options(join({kernel->reads == wl_options ? settings.wl_options() : Options{},
                                      kernel->reads == role_options ? settings.role_options() : Options{},
                                      copy.clusters.options(), copy.families.options()})));
  return kernel->name == role_kernel ? hash + across_halves_mark : hash;
}

std::vector<std::vector<Index>> ranked_members(const DictionaryMap& map) {
  const Labels& labels = map.families.labels;
  std::vector<double> ties(labels.size());
  for (Index row = 0; row < std::ssize(labels); ++row) {
    for (const auto& [other, similarity] : map.neighbors[row]) {
      if (other >= 0 && labels[other] == labels[row]) ties[other] += similarity;
    }
  }
  std::vector<std::vector<Index>> members = members_of(labels);
  for (std::vector<Index>& rows : members) {
    std::ranges::stable_sort(rows, std::greater(), [&](Index row) { return ties[row]; });
  }
  return members;
}

FeatureMap map_graphs(const GraphFile& graphs, Range rows, const GraphKernel& kernel, const KernelInputs& inputs) {
  FeatureMap map;
  graphs.for_each_batch(rows, kernel.lists(), [&](const std::vector<FeatureGraph>& batch) {
    const FeatureMap more = kernel.map_all(batch, inputs);
    // Growing by doubling would need thrice the room.
    if (map.rows() == 0) map.values.reserve(more.total() * rows.size() / more.rows() * 5 / 4);
    map.append(more);
  });
  return map;
}

PackedMap pack_graphs(const Communicator& comm, const GraphFile& graphs, const GraphKernel& kernel,
                      const KernelInputs& inputs) {
  const BlockCyclicPartition layout{graphs.size(), graphs_per_batch, comm.size()};
  PackedMap map(kernel.normalization);
  Progress progress(std::string(kernel.name), "graphs", graphs.size());
  for (Index cycle = 0; cycle < layout.cycles(); ++cycle) {
    comm.stop_if_requested();
    const auto mine = [&] {
      return kernel.map_all(graphs.read(layout.range(cycle, comm.rank()), kernel.lists()), inputs);
    };
    map.append(comm.all_gather(comm.agreed(mine)), graphs.size());
    progress.update(map.rows());
  }
  return map;
}

DictionaryMap make_map(const Communicator& comm, const GraphFile& graphs, const Activations& activations,
                       const MapRecipe& recipe) {
  const Normalization normalization = recipe.kernel->normalization;
  const bool gather = comm.from_root([&] { return gathers(recipe.inputs.settings, normalization, graphs.size()); });
  DictionaryMap map = gather ? embed_gathered(comm, graphs, recipe) : DictionaryMap();
  map.feature_ids = graphs.feature_ids();
  const bool is_role = recipe.kernel->name == role_kernel;
  if (!gather) {
    const PackedMap packed = pack_graphs(comm, graphs, *recipe.kernel, recipe.inputs);
    if (!is_role) {
      FoundNeighbors found = find_neighbors(comm, packed, {.seed = recipe.inputs.seed});
      map.neighbors = std::move(found.lists);
      map.recall = found.recall;
    }
    const Index dimensions = recipe.clusters.dimensions;
    map.pca = normalization == Normalization::cosine
                  ? implicit_pca(comm, packed, dimensions)
                  : implicit_pca(comm, whole_kernel(comm, graphs, recipe), dimensions);
  }
  if (is_role) compare_across_halves(comm, map, graphs, activations, recipe);
  if (!comm.is_root()) return map;
  add_clusters(map, recipe);
  if (!is_role) map.families = plain_families(map.neighbors, recipe.families, recipe.inputs.seed);
  return map;
}

}  // namespace mechgraph
