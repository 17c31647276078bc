// Times a kernel from a run's graphs, which are read beforehand, and prints JSON.
// usage: bench_map wl-binned|wl-subtree|role GRAPHS.h5 COUNT THREADS
// wl-binned goes on to the clusters with the implicit solver, and wl-subtree to the matrix of inner products.
// role times only the search for the neighbours.

#include <omp.h>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "job/ranks/session.hpp"
#include "similarity/implicit_pca.hpp"
#include "similarity/kmeans.hpp"
#include "similarity/search.hpp"

namespace mechgraph {
namespace {

Json time_clusters(const std::vector<FeatureGraph>& graphs) {
  const Session session;
  const Communicator comm = Communicator::world();
  const ClusterSettings settings;
  KernelInputs inputs;
  inputs.graphs.max_events = 200;  // the paper's, as in the graphs and the peer; it scales the bins
  const Stopwatch stopwatch;
  const PackedMap map(find_kernel(paper_kernel).map_all(graphs, inputs));
  const KernelPca pca = implicit_pca(comm, map, settings.dimensions);
  const Clustering clusters = kmeans(pca.embedding, settings.count, settings.restarts, inputs.seed);
  const double seconds = stopwatch.seconds();
  find_neighbors(comm, map);
  return {{"seconds", seconds}, {"with_neighbors", stopwatch.seconds()}, {"inertia", clusters.inertia}};
}

Json time_subtrees(const std::vector<FeatureGraph>& graphs) {
  const Index n = std::ssize(graphs);
  const Stopwatch stopwatch;
  std::vector<float> matrix(n * n);
  Kernel(find_kernel("wl-subtree").map_all(graphs, {}), Normalization::none)
      .visit_rows({0, n},
                  [&](Index row, std::span<const float> values) { std::ranges::copy(values, &matrix[row * n]); });
  return {{"seconds", stopwatch.seconds()}, {"sum", std::accumulate(matrix.begin(), matrix.end(), 0.0)}};
}

Json time_search(const std::vector<FeatureGraph>& graphs) {
  const Session session;
  const FeatureMap map = find_kernel(role_kernel).map_all(graphs, {});
  const Stopwatch stopwatch;
  const double recall = find_neighbors(Communicator::world(), PackedMap(map)).recall;
  return {{"seconds", stopwatch.seconds()}, {"recall", recall}};
}

}  // namespace
}  // namespace mechgraph

int main(int argc, char** argv) try {
  using namespace mechgraph;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  omp_set_num_threads(std::stoi(arguments.at(3)));
  const std::vector<FeatureGraph> graphs = GraphFile(arguments.at(1)).read(Range{0, std::stoi(arguments.at(2))});
  const std::map<std::string, Json (*)(const std::vector<FeatureGraph>&)> timers{
      {paper_kernel, time_clusters}, {"wl-subtree", time_subtrees}, {role_kernel, time_search}};
  fmt::print("{}\n", timers.at(arguments[0])(graphs).dump());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
