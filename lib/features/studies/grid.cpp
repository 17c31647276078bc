// The paper's section 6.3: how the clusters depend on the options of the graphs.

#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "job/ranks/pieces.hpp"

namespace mechgraph {
namespace {

/// The run's own options, and then the paper's twelve.
std::vector<GraphSettings> grid_points(const GraphSettings& own) {
  std::vector<GraphSettings> points{own};
  for (const Index window : {5, 10, 15}) {
    for (const Index top_tokens : {30, 50}) {
      for (const Index min_cooccurrence : {3, 5}) {
        GraphSettings& point = points.emplace_back(own);
        point.window = window;
        point.top_tokens = top_tokens;
        point.min_cooccurrence = min_cooccurrence;
      }
    }
  }
  return points;
}

struct Rebuilt {
  Labels types;
  std::vector<FeatureMap> maps;  ///< by kernel
};

/// `clusterings` and `types` are by point.
GridOfKernel compare_points(const StudiedRun& studied, const std::vector<GraphSettings>& points,
                            const std::vector<Labels>& clusterings, const std::vector<Labels>& types) {
  GridOfKernel result;
  std::vector<double> purities;
  std::vector<double> between;
  for (std::size_t p = 1; p < points.size(); ++p) {
    const Purity score = purity(clusterings[p], types[p]);
    purities.push_back(score.overall);
    result.points.push_back({points[p].window, points[p].top_tokens, points[p].min_cooccurrence,
                             studied.if_typed(score.overall), studied.if_typed(score.floor),
                             adjusted_rand_index(clusterings[p], clusterings[0]),
                             normalized_mutual_information(clusterings[p], clusterings[0])});
    result.pairwise_ari.emplace_back();
    result.pairwise_nmi.emplace_back();
    for (std::size_t q = 1; q < points.size(); ++q) {
      const double ari = adjusted_rand_index(clusterings[p], clusterings[q]);
      if (q < p) between.push_back(ari);
      result.pairwise_ari.back().push_back(ari);
      result.pairwise_nmi.back().push_back(normalized_mutual_information(clusterings[p], clusterings[q]));
    }
  }
  if (studied.run.vocabulary.is_known()) result.purity = spread_of(purities);
  result.ari_between_points = spread_of(between);
  return result;
}

}  // namespace

Json compute_grid(StudiedRun& studied, StudyHeader& /*header*/, const DeviceMaker& /*device*/) {
  const std::vector<GraphSettings> points = grid_points(studied.run.settings.graph);
  const std::vector<const GraphKernel*> kernels = graph_kernels(studied.run.settings.kernel.types);
  const Activations activations = studied.activations();
  // The events stay the run's, so the codes are not read again.
  std::vector<FeatureGraph> graphs = studied.mine;
  const Excerpts excerpts(studied.comm, activations, graphs, std::max(points.front().window, points.back().window));

  const auto rebuild = [&](Index p) {
    fill_graphs(graphs, excerpts, activations, points[p]);
    KernelInputs inputs = studied.inputs;
    inputs.graphs = points[p];
    Rebuilt rebuilt{studied.types_of(graphs)};
    for (const GraphKernel* kernel : kernels) {
      rebuilt.maps.push_back(studied.comm.all_gather(kernel->map_all(graphs, inputs)));
    }
    return rebuilt;
  };
  const auto cluster = [&](Index /*p*/, const Rebuilt& rebuilt) {
    // The types, and then each kernel's clusters.
    std::vector<Labels> piece{rebuilt.types};
    for (std::size_t k = 0; k < kernels.size(); ++k) piece.push_back(studied.cluster(*kernels[k], rebuilt.maps[k]));
    return piece;
  };
  const std::vector<Json> pieces = spread_pieces(studied.comm, "grid", std::ssize(points), rebuild, cluster);

  const auto by_point = [&](std::size_t place) {
    std::vector<Labels> labels;
    labels.reserve(pieces.size());
    for (const Json& piece : pieces) labels.push_back(piece.at(place).get<Labels>());
    return labels;
  };
  ByKernel<GridOfKernel> result;
  for (std::size_t k = 0; k < kernels.size(); ++k)
    result.add(kernels[k]->name, compare_points(studied, points, by_point(k + 1), by_point(0)));
  return result;
}

}  // namespace mechgraph
