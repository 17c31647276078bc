// The paper's section 6.3: how the clusters depend on the options of the graphs.

#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "parallel/pieces.hpp"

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
Json compare_points(const Subject& subject, const std::vector<GraphSettings>& points,
                    const std::vector<Labels>& clusterings, const std::vector<Labels>& types) {
  Json result;
  std::vector<double> purities;
  std::vector<double> between;
  for (std::size_t p = 1; p < points.size(); ++p) {
    const Purity score = purity(clusterings[p], types[p]);
    purities.push_back(score.overall);
    result["points"].push_back({{"window", points[p].window},
                                {"top_tokens", points[p].top_tokens},
                                {"min_cooccurrence", points[p].min_cooccurrence},
                                {"purity", subject.if_typed(score.overall)},
                                {"floor", subject.if_typed(score.floor)},
                                {"ari", adjusted_rand_index(clusterings[p], clusterings[0])},
                                {"nmi", normalized_mutual_information(clusterings[p], clusterings[0])}});
    for (std::size_t q = 1; q < points.size(); ++q) {
      const double ari = adjusted_rand_index(clusterings[p], clusterings[q]);
      if (q < p) between.push_back(ari);
      result["pairwise_ari"][p - 1].push_back(ari);
      result["pairwise_nmi"][p - 1].push_back(normalized_mutual_information(clusterings[p], clusterings[q]));
    }
  }
  result["purity"] = subject.if_typed(spread_of(purities));
  result["ari_between_points"] = spread_of(between);
  return result;
}

Json compute_grid(Subject& subject, const DeviceSource& /*device*/) {
  const std::vector<GraphSettings> points = grid_points(subject.run.settings.graph);
  const std::vector<const GraphKernel*> kernels = graph_kernels(subject.run.settings.kernel.types);
  const Activations activations = subject.activations();
  // The events stay the run's, so the codes are not read again.
  std::vector<FeatureGraph> graphs = subject.mine;
  const Excerpts excerpts(subject.comm, activations, graphs, std::max(points.front().window, points.back().window));

  const auto rebuild = [&](Index p) {
    fill_graphs(graphs, excerpts, activations, points[p]);
    KernelInputs inputs = subject.inputs;
    inputs.graphs = points[p];
    Rebuilt rebuilt{subject.types_of(graphs)};
    for (const GraphKernel* kernel : kernels) {
      rebuilt.maps.push_back(subject.comm.all_gather(kernel->map_all(graphs, inputs)));
    }
    return rebuilt;
  };
  const auto cluster = [&](Index /*p*/, const Rebuilt& rebuilt) {
    Json piece{{"types", rebuilt.types}};
    for (std::size_t k = 0; k < kernels.size(); ++k) {
      piece[kernels[k]->name] = subject.cluster(*kernels[k], rebuilt.maps[k]);
    }
    return piece;
  };
  const std::vector<Json> pieces = spread_pieces(subject.comm, "grid", std::ssize(points), rebuild, cluster);

  const auto by_point = [&](std::string_view key) {
    std::vector<Labels> labels;
    labels.reserve(pieces.size());
    for (const Json& piece : pieces) labels.push_back(piece.at(key).get<Labels>());
    return labels;
  };
  Json result;
  for (const GraphKernel* kernel : kernels) {
    result["order"].push_back(kernel->name);
    result["kernels"][kernel->name] = compare_points(subject, points, by_point(kernel->name), by_point("types"));
  }
  return result;
}

std::string grid_tables(const Json& result) {
  std::string text;
  for (const std::string name : result.at("order")) {
    const Json& entry = result.at("kernels").at(name);
    Table table{{"window", "top-tokens", "min-cooccurrence", "purity", "floor", "ARI", "NMI"}};
    for (const Json& point : entry.at("points")) {
      table.push_back({point.at("window").dump(), point.at("top_tokens").dump(), point.at("min_cooccurrence").dump(),
                       figure(point.at("purity")), figure(point.at("floor")), figure(point.at("ari")),
                       figure(point.at("nmi"))});
    }
    text +=
        titled(fmt::format("{} (section 6.3): purity {}; ARI between points {}. The table's ARI and NMI are against "
                           "the run's own clusters.",
                           name, format_spread(entry.at("purity")), format_spread(entry.at("ari_between_points"))),
               table);
  }
  return text;
}

}  // namespace

Study grid_study() {
  return {"grid", compute_grid, grid_tables};
}

}  // namespace mechgraph
