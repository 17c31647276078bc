// The paper's Table 4: k-means on the part of the embedding that other bounds on the fraction would keep.

#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "job/ranks/pieces.hpp"

namespace mechgraph {
namespace {

constexpr std::array<std::pair<double, double>, 5> ranges{
    {{0.001, 0.98}, {0.005, 0.95}, {0.01, 0.9}, {0.001, 0.99}, {0.0005, 0.98}}};

CutoffRange score_range(const Subject& subject, const Points& embedding, const std::vector<double>& fractions,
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
    scores.push_back(purity(subject.cluster(points, seed), subset(subject.types, rows)));
  }
  result.purity = spread_of(column(scores, &Purity::overall));
  result.floor = scores.front().floor;
  return result;
}

}  // namespace

Json compute_cutoffs(Subject& subject, StudyHeader& header, const DeviceSource& /*device*/) {
  if (!subject.run.vocabulary.is_known()) return skip_for_types(header);
  const std::vector<double> fractions = subject.comm.all_gather(column(subject.mine, &FeatureGraph::fraction));
  const std::vector<const GraphKernel*> kernels = graph_kernels(subject.run.settings.kernel.types);
  const std::vector<Json> pieces = spread_pieces(
      subject.comm, "cutoffs", std::ssize(kernels), [&](Index k) { return subject.map(*kernels[k], subject.mine); },
      [&](Index k, const FeatureMap& map) {
        const Points embedding = subject.embed(Kernel(map, kernels[k]->normalization));
        CutoffsOfKernel entry;
        for (const auto& range : ranges) entry.ranges.push_back(score_range(subject, embedding, fractions, range));
        return entry;
      });
  return by_kernel<CutoffsOfKernel>(kernels, pieces);
}

}  // namespace mechgraph
