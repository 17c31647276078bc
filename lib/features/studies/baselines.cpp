// The paper's Tables 1, 2, 3 and 5: the purity of every kernel's clusters.

#include "features/pipeline/summary.hpp"
#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "parallel/pieces.hpp"

namespace mechgraph {
namespace {

/// A type that leads no cluster has purity 0, as in the paper.
Json purity_over_seeds(const std::vector<Labels>& clusterings, const Labels& types) {
  std::vector<Purity> scores;
  scores.reserve(clusterings.size());
  for (const Labels& clusters : clusterings) scores.push_back(purity(clusters, types));
  Json result{{"purity", spread_of(column(scores, &Purity::overall))}};
  for (std::int32_t type = 0; type < std::ssize(token_type_names); ++type) {
    std::vector<Purity::Means> means;
    means.reserve(scores.size());
    for (const Purity& score : scores) means.push_back(score.of_type(type).value_or(Purity::Means{}));
    result["purity_by_type"][token_type_names[type]] = {
        {"unweighted", spread_of(column(means, &Purity::Means::unweighted))},
        {"weighted", spread_of(column(means, &Purity::Means::weighted))}};
  }
  return result;
}

Json compute_baselines(Subject& subject, const DeviceSource& /*device*/) {
  Json result{{"seeds", paper_seeds}, {"seed", subject.run.settings.seed}};
  const std::vector<const GraphKernel*> kernels = subject.chosen_kernels(result);
  // For each kernel the clusters at the paper's seeds, and last at the run's.
  const std::vector<Json> pieces = spread_pieces(
      subject.comm, "baselines", std::ssize(kernels), [&](Index k) { return subject.map(*kernels[k], subject.mine); },
      [&](Index k, const FeatureMap& map) {
        const Points points = subject.embed(Kernel(map, kernels[k]->normalization));
        Json clusterings;
        for (const Index seed : paper_seeds) clusterings.push_back(subject.cluster(points, seed));
        clusterings.push_back(subject.cluster(points, subject.run.settings.seed));
        return clusterings;
      });

  const bool has_types = subject.run.vocabulary.is_known();
  const auto reference = pieces.front().get<std::vector<Labels>>();
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    auto clusterings = pieces[k].get<std::vector<Labels>>();
    Json entry = summarize_purity(purity(clusterings.back(), subject.types), has_types);
    clusterings.pop_back();
    std::vector<double> agreement;
    agreement.reserve(clusterings.size());
    for (std::size_t i = 0; i < clusterings.size(); ++i) {
      agreement.push_back(adjusted_rand_index(clusterings[i], reference[i]));
    }
    entry["over_seeds"] = has_types ? purity_over_seeds(clusterings, subject.types) : Json{{"purity", Json()}};
    entry["over_seeds"]["ari"] = spread_of(agreement);
    result["order"].push_back(kernels[k]->name);
    result["kernels"][kernels[k]->name] = entry;
  }
  return result;
}

std::string both_means(const Json& entry, const std::string& type) {
  const Json& by_type = entry.at("purity_by_type");
  if (!by_type.contains(type)) return "none";
  return fmt::format("{} / {}", figure(by_type[type].at("weighted")), figure(by_type[type].at("unweighted")));
}

std::string baselines_tables(const Json& result) {
  const Json& paper = result.at("kernels").at(paper_kernel);
  Table at_seed{{"kernel", "symbolic", "alphabetic", "numeric", "mixed", "overall"}};
  Table over_seeds{{"kernel", "overall", "alphabetic", "ARI against wl-binned"}};
  for (const std::string name : result.at("order")) {
    const Json& entry = result.at("kernels").at(name);
    at_seed.push_back({name});
    for (const std::string_view type : token_type_names) at_seed.back().push_back(both_means(entry, std::string(type)));
    at_seed.back().push_back(figure(entry.at("purity")));
    const Json& seeds = entry.at("over_seeds");
    over_seeds.push_back({name, format_spread(seeds.at("purity")),
                          format_spread(seeds.value("/purity_by_type/alphabetic/unweighted"_json_pointer, Json())),
                          format_spread(seeds.at("ari"))});
  }
  Table clusters{{"cluster", "size", "type", "purity"}};
  for (const Json& cluster : paper.at("clusters")) {
    clusters.push_back({fmt::to_string(clusters.size() - 1), cluster.at("size").dump(),
                        cluster.value("type", "unknown"), figure(cluster.value("purity", Json()))});
  }
  return titled(fmt::format("Purity at seed {} (Table 1). The floor is {}. By type: weighted by size / unweighted.",
                            result.at("seed").dump(), figure(paper.at("floor"))),
                at_seed) +
         titled("Over ten seeds of k-means (Tables 2 and 5).", over_seeds) +
         titled("The clusters of wl-binned (Table 3).", clusters);
}

}  // namespace

Study baselines_study() {
  return {"baselines", compute_baselines, baselines_tables};
}

}  // namespace mechgraph
