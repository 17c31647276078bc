// The paper's Table 4: k-means on the part of the embedding that other bounds on the fraction would keep.

#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "job/ranks/pieces.hpp"

namespace mechgraph {
namespace {

constexpr std::array<std::pair<double, double>, 5> ranges{
    {{0.001, 0.98}, {0.005, 0.95}, {0.01, 0.9}, {0.001, 0.99}, {0.0005, 0.98}}};

CutoffRange score_range(const StudiedRun& studied, const Points& embedding, const std::vector<double>& fractions,
                        std::pair<double, double> range) {
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(fractions); ++row) {
    if (fractions[row] >= range.first && fractions[row] <= range.second) rows.push_back(row);
  }
  CutoffRange result{range.first, range.second, std::ssize(rows)};
  if (rows.empty()) return result;
  const Points points = embedding(rows, Eigen::placeholders::all);
  std::vector<Purity> scores;
  scores.reserve(paper_seeds.size());
  for (const Index seed : paper_seeds) {
    scores.push_back(purity(studied.cluster(points, seed), subset(studied.types, rows)));
  }
  result.purity = spread_of(column(scores, &Purity::overall));
  result.floor = scores.front().floor;
  return result;
}

}  // namespace

Json compute_cutoffs(StudiedRun& studied, StudyHeader& header, const DeviceMaker& /*device*/) {
  if (!studied.run.vocabulary.is_known()) return skip_for_types(header);
  const std::vector<double> fractions = studied.comm.all_gather(column(studied.mine, &FeatureGraph::fraction));
  const std::vector<const GraphKernel*> kernels = graph_kernels(studied.run.settings.kernel.types);
  const std::vector<Json> pieces = spread_pieces(
      studied.comm, "cutoffs", std::ssize(kernels), [&](Index k) { return studied.map(*kernels[k], studied.mine); },
      [&](Index k, const FeatureMap& map) {
        const Points embedding = studied.embed(Kernel(map, kernels[k]->normalization));
        CutoffsOfKernel entry;
        for (const auto& range : ranges) entry.ranges.push_back(score_range(studied, embedding, fractions, range));
        return entry;
      });
  return by_kernel<CutoffsOfKernel>(kernels, pieces);
}

}  // namespace mechgraph
