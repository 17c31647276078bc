// The paper's Tables 1, 2, 3 and 5: the purity of every kernel's clusters.

#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "job/ranks/pieces.hpp"

namespace mechgraph {
namespace {

/// A type that leads no cluster has purity 0, as in the paper.
OverSeeds purity_over_seeds(const std::vector<Labels>& clusterings, const Labels& types) {
  std::vector<Purity> scores;
  scores.reserve(clusterings.size());
  for (const Labels& clusters : clusterings) scores.push_back(purity(clusters, types));
  std::map<std::string, MeansOverSeeds> by_type;
  for (std::int32_t type = 0; type < std::ssize(token_type_names); ++type) {
    std::vector<Purity::Means> means;
    means.reserve(scores.size());
    for (const Purity& score : scores) means.push_back(score.of_type(type).value_or(Purity::Means{}));
    by_type[std::string(token_type_names[type])] = {spread_of(column(means, &Purity::Means::unweighted)),
                                                    spread_of(column(means, &Purity::Means::weighted))};
  }
  return {spread_of(column(scores, &Purity::overall)), by_type};
}

}  // namespace

Json compute_baselines(StudiedRun& studied, StudyHeader& header, const DeviceMaker& /*device*/) {
  BaselinesStudy result{{}, {paper_seeds.begin(), paper_seeds.end()}, studied.run.settings.seed};
  const std::vector<const GraphKernel*> kernels = studied.chosen_kernels(header);
  // For each kernel the clusters at the paper's seeds, and last at the run's.
  const std::vector<Json> pieces = spread_pieces(
      studied.comm, "baselines", std::ssize(kernels), [&](Index k) { return studied.map(*kernels[k], studied.mine); },
      [&](Index k, const FeatureMap& map) {
        const Points points = studied.embed(Kernel(map, kernels[k]->normalization));
        Json clusterings;
        for (const Index seed : paper_seeds) clusterings.push_back(studied.cluster(points, seed));
        clusterings.push_back(studied.cluster(points, studied.run.settings.seed));
        return clusterings;
      });

  const bool has_types = studied.run.vocabulary.is_known();
  const auto reference = pieces.front().get<std::vector<Labels>>();
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    auto clusterings = pieces[k].get<std::vector<Labels>>();
    BaselineOfKernel entry{summarize_purity(purity(clusterings.back(), studied.types), has_types)};
    clusterings.pop_back();
    std::vector<double> agreement;
    agreement.reserve(clusterings.size());
    for (std::size_t i = 0; i < clusterings.size(); ++i) {
      agreement.push_back(adjusted_rand_index(clusterings[i], reference[i]));
    }
    if (has_types) entry.over_seeds = purity_over_seeds(clusterings, studied.types);
    entry.over_seeds.ari = spread_of(agreement);
    result.add(kernels[k]->name, entry);
  }
  return result;
}

}  // namespace mechgraph
