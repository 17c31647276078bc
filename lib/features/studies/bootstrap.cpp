// Intervals for the purities and their differences, which the paper leaves to future work.

#include <Eigen/Eigenvalues>

#include "base/random.hpp"
#include "features/studies/statistics.hpp"
#include "features/studies/study.hpp"
#include "parallel/pieces.hpp"

namespace mechgraph {
namespace {

/// A resample's kernel PCA is taken within so many more of the whole sample's components than it needs. That leaves its
/// axes free to turn and swap, at a cost that does not depend on the kernel.
constexpr Index spare_components = 30;

Points principal_components(Points points, Index dimensions) {
  points.rowwise() -= points.colwise().mean().eval();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(points.transpose() * points);
  // Row by row, so that equal points stay equal.
  return points.lazyProduct(solver.eigenvectors().rightCols(dimensions));
}

/// Overall purity, the same less the floor, and the alphabetic clusters' unweighted mean.
using Measures = std::array<double, 3>;
constexpr std::array<const char*, 3> measure_names{"purity", "above_floor", "alphabetic"};

Measures measures_of(const Purity& score) {
  const auto alphabetic = static_cast<std::int32_t>(TokenType::alphabetic);
  return {score.overall, score.overall - score.floor, score.of_type(alphabetic).value_or(Purity::Means{}).unweighted};
}

/// Every kernel gets the same resamples, so that differences are paired.
std::vector<Measures> resample(const Subject& subject, const Points& components) {
  const RunSettings& run = subject.run.settings;
  std::vector<Measures> samples(subject.settings.resamples);
#pragma omp parallel for schedule(dynamic)
  for (Index sample = 0; sample < std::ssize(samples); ++sample) {
    Random random(run.seed, "bootstrap", sample);
    std::vector<Index> rows(components.rows());
    for (Index& row : rows) row = random.below(components.rows());
    const Points points = principal_components(components(rows, Eigen::placeholders::all), run.cluster.dimensions);
    samples[sample] = measures_of(purity(subject.cluster(points, run.seed), subset(subject.types, rows)));
  }
  return samples;
}

/// How often clusters of these sizes are as pure when the types are dealt at random.
double permutation_p_value(const Subject& subject, const Labels& clusters) {
  const double observed = purity(clusters, subject.types).overall;
  Index as_pure = 1;
#pragma omp parallel for reduction(+ : as_pure)
  for (Index sample = 0; sample < subject.settings.permutations; ++sample) {
    Labels types = subject.types;
    Random(subject.run.settings.seed, "permutation", sample).shuffle(types);
    if (purity(clusters, types).overall >= observed) ++as_pure;
  }
  return static_cast<double>(as_pure) / (subject.settings.permutations + 1);
}

/// The interval of one measure of a piece, less that of another if there is one.
Json interval(const Json& piece, const Json* less, std::size_t measure) {
  const auto value = [&](const Json::json_pointer& place) {
    return piece.at(place).at(measure).get<double>() - (less ? less->at(place).at(measure).get<double>() : 0);
  };
  std::vector<double> values(piece.at("samples").size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = value("/samples"_json_pointer / i);
  Json result = interval_of(values);
  result["estimate"] = value("/estimate"_json_pointer);
  return result;
}

Json compute_bootstrap(Subject& subject, const DeviceSource& /*device*/) {
  if (!subject.run.vocabulary.is_known()) return skipped_for_types();
  Json result{{"resamples", subject.settings.resamples},
              {"permutations", subject.settings.permutations},
              {"floor", purity(subject.types, subject.types).floor},
              {"differences", Json::array()}};
  const std::vector<const GraphKernel*> kernels = subject.chosen_kernels(result);
  const auto solve = [&](Index k, const FeatureMap& map) {
    const Kernel kernel(map, kernels[k]->normalization);
    const Labels clusters = subject.cluster(subject.embed(kernel), subject.run.settings.seed);
    const Index wide = subject.run.settings.cluster.dimensions + spare_components;
    return Json{{"estimate", measures_of(purity(clusters, subject.types))},
                {"samples", resample(subject, kernel_pca(kernel.product(), kernel.rows(), wide).embedding)},
                {"p_value", permutation_p_value(subject, clusters)}};
  };
  const std::vector<Json> pieces = spread_pieces(
      subject.comm, "bootstrap", std::ssize(kernels), [&](Index k) { return subject.map(*kernels[k], subject.mine); },
      solve);

  for (std::size_t a = 0; a < kernels.size(); ++a) {
    result["order"].push_back(kernels[a]->name);
    Json& entry = result["kernels"][kernels[a]->name] = {{"p_value", pieces[a].at("p_value")}};
    for (std::size_t m = 0; m < measure_names.size(); ++m) entry[measure_names[m]] = interval(pieces[a], nullptr, m);
    for (std::size_t b = a + 1; b < kernels.size(); ++b) {
      result["differences"].push_back({{"a", kernels[a]->name},
                                       {"b", kernels[b]->name},
                                       {"purity", interval(pieces[a], &pieces[b], 0)},
                                       {"alphabetic", interval(pieces[a], &pieces[b], 2)}});
    }
  }
  return result;
}

std::string bootstrap_tables(const Json& result) {
  Table purities{{"kernel", "purity", "above the floor", "p", "alphabetic"}};
  for (const std::string name : result.at("order")) {
    const Json& entry = result.at("kernels").at(name);
    purities.push_back({name, format_interval(entry.at("purity")), format_interval(entry.at("above_floor")),
                        figure(entry.at("p_value")), format_interval(entry.at("alphabetic"))});
  }
  Table differences{{"wl-binned less", "purity", "alphabetic"}};
  for (const Json& pair : result.at("differences")) {
    if (pair.at("a") != paper_kernel) continue;
    differences.push_back({pair.at("b"), format_interval(pair.at("purity")), format_interval(pair.at("alphabetic"))});
  }
  return titled(
             fmt::format("95% intervals from {} resamples of the features. The floor is {}; p is from {} "
                         "permutations of the types.",
                         result.at("resamples").dump(), figure(result.at("floor")), result.at("permutations").dump()),
             purities) +
         titled("Differences, on the same resamples. The JSON file has every pair.", differences);
}

}  // namespace

Study bootstrap_study() {
  return {"bootstrap", compute_bootstrap, bootstrap_tables};
}

}  // namespace mechgraph
