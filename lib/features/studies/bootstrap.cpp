// Intervals for the purities and their differences, which the paper leaves to future work.

#include <Eigen/Eigenvalues>

#include "base/random.hpp"
#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "job/ranks/pieces.hpp"

namespace mechgraph {
namespace {

/// A resample's kernel PCA is taken within the whole sample's components: those that it needs, and this many more. That
/// leaves its axes free to turn and swap, at a cost that does not depend on the kernel.
constexpr Index spare_components = 30;

Points principal_components(Points points, Index dimensions) {
  points.rowwise() -= points.colwise().mean().eval();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(points.transpose() * points);
  // Row by row, so that equal points stay equal.
  return points.lazyProduct(solver.eigenvectors().rightCols(dimensions));
}

/// Overall purity, the same less the floor, and the alphabetic clusters' unweighted mean.
using Measures = std::array<double, 3>;

Measures measures_of(const Purity& score) {
  const auto alphabetic = static_cast<std::int32_t>(TokenType::alphabetic);
  return {score.overall, score.overall - score.floor, score.of_type(alphabetic).value_or(Purity::Means{}).unweighted};
}

/// Every kernel gets the same resamples, so that differences are paired.
std::vector<Measures> resample(const StudiedRun& studied, const Points& components) {
  const RunSettings& run = studied.run.settings;
  std::vector<Measures> samples(studied.settings.resamples);
#pragma omp parallel for schedule(dynamic)
  for (Index sample = 0; sample < std::ssize(samples); ++sample) {
    Random random(run.seed, "bootstrap", sample);
    std::vector<Index> rows(components.rows());
    for (Index& row : rows) row = random.below(components.rows());
    const Points points = principal_components(components(rows, Eigen::placeholders::all), run.cluster.dimensions);
    samples[sample] = measures_of(purity(studied.cluster(points, run.seed), subset(studied.types, rows)));
  }
  return samples;
}

/// How often clusters of these sizes are as pure when the types are dealt at random.
double permutation_p_value(const StudiedRun& studied, const Labels& clusters) {
  const double observed = purity(clusters, studied.types).overall;
  Index as_pure = 1;
#pragma omp parallel for reduction(+ : as_pure)
  for (Index sample = 0; sample < studied.settings.permutations; ++sample) {
    Labels types = studied.types;
    Random(studied.run.settings.seed, "permutation", sample).shuffle(types);
    if (purity(clusters, types).overall >= observed) ++as_pure;
  }
  return static_cast<double>(as_pure) / (studied.settings.permutations + 1);
}

struct Resampled {
  Measures estimate;
  std::vector<Measures> samples;
  double p_value;
};
MECHGRAPH_JSON(Resampled, estimate, samples, p_value)

/// The interval of one measure of a kernel, less that of another kernel if there is one.
Estimate interval(const Resampled& kernel, const Resampled* less, std::size_t measure) {
  std::vector<double> values(kernel.samples.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = kernel.samples[i][measure] - (less ? less->samples[i][measure] : 0);
  return estimate_of(kernel.estimate[measure] - (less ? less->estimate[measure] : 0), values);
}

}  // namespace

Json compute_bootstrap(StudiedRun& studied, StudyHeader& header, const DeviceMaker& /*device*/) {
  if (!studied.run.vocabulary.is_known()) return skip_for_types(header);
  BootstrapStudy result{
      {}, studied.settings.resamples, studied.settings.permutations, purity(studied.types, studied.types).floor};
  const std::vector<const GraphKernel*> kernels = studied.chosen_kernels(header);
  const auto solve = [&](Index k, const FeatureMap& map) {
    const Kernel kernel(map, kernels[k]->normalization);
    const Labels clusters = studied.cluster(studied.embed(kernel), studied.run.settings.seed);
    const Index wide = studied.run.settings.cluster.dimensions + spare_components;
    return Resampled{measures_of(purity(clusters, studied.types)),
                     resample(studied, kernel_pca(kernel.product(), kernel.rows(), wide).embedding),
                     permutation_p_value(studied, clusters)};
  };
  const std::vector<Json> pieces = spread_pieces(
      studied.comm, "bootstrap", std::ssize(kernels), [&](Index k) { return studied.map(*kernels[k], studied.mine); },
      solve);

  const std::vector<Resampled> all(pieces.begin(), pieces.end());
  for (std::size_t a = 0; a < kernels.size(); ++a) {
    result.add(kernels[a]->name, {all[a].p_value, interval(all[a], nullptr, 0), interval(all[a], nullptr, 1),
                                  interval(all[a], nullptr, 2)});
    for (std::size_t b = a + 1; b < kernels.size(); ++b)
      result.differences.push_back({result.order.back(), std::string(kernels[b]->name), interval(all[a], &all[b], 0),
                                    interval(all[a], &all[b], 2)});
  }
  return result;
}

}  // namespace mechgraph
