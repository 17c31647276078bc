#include "features/pipeline/summary.hpp"

#include <boost/version.hpp>

#include <fmt/ranges.h>
#include "base/strings.hpp"
#include "base/version.hpp"
#include "model/device.hpp"
#include "parallel/session.hpp"

namespace mechgraph {
namespace {

Json summarize_map(const RunResults::Map& entry, bool has_types) {
  const Eigen::VectorXd& eigenvalues = entry.map.pca.eigenvalues;
  Json summary = summarize_purity(entry.purity, has_types);
  summary.update({{"inertia", entry.map.inertia},
                  {"eigenvalues", std::vector<double>(eigenvalues.begin(), eigenvalues.end())},
                  {"families", entry.map.families.size()}});
  return summary;
}

}  // namespace

Json summarize_purity(const Purity& purity, bool has_types) {
  Json summary{{"purity", has_types ? Json(purity.overall) : Json()},
               {"floor", has_types ? Json(purity.floor) : Json()},
               {"purity_by_type", Json::object()}};
  for (const Purity::Cluster& cluster : purity.clusters) {
    summary["clusters"].push_back({{"size", cluster.size}});
    if (!has_types) continue;
    const std::string type(token_type_names[cluster.type]);
    summary["clusters"].back().update({{"type", type}, {"purity", cluster.purity()}});
    const Purity::Means means = purity.of_type(cluster.type).value_or(Purity::Means{});
    summary["purity_by_type"][type] = {{"unweighted", means.unweighted}, {"weighted", means.weighted}};
  }
  return summary;
}

Json software_versions() {
  return {{"mechgraph", version()},
          {"libtorch", libtorch_version()},
          {"onednn", onednn_version()},
          {"hdf5", hdf5_version()},
          {"mpi", Session::library_version()},
          {"eigen", EIGEN_VERSION_STRING},
          {"boost", fmt::format("{}.{}.{}", BOOST_VERSION / 100'000, BOOST_VERSION / 100 % 1000, BOOST_VERSION % 100)},
          {"fmt", fmt::format("{}.{}.{}", FMT_VERSION / 10'000, FMT_VERSION / 100 % 100, FMT_VERSION % 100)}};
}

Json summarize_activations(const Manifest& manifest, int ranks) {
  const PartInfo total = manifest.total();
  return {{"format", run_format},
          {"version", format_version},
          {"tokens", total.tokens},
          {"documents", total.documents},
          {"d_sae", manifest.d_sae},
          {"l0", static_cast<double>(total.nonzeros) / std::max<Index>(total.tokens - total.masked, 1)},
          {"masked_tokens", total.masked},
          {"outlier_tokens", manifest.outliers},
          {"explained_variance", manifest.explained_variance ? Json(*manifest.explained_variance) : Json()},
          {"health", manifest.health},
          {"inputs", manifest.inputs},
          {"activations_checksum", total.to_json()["checksum"]},
          {"ranks", ranks},
          {"versions", software_versions()}};
}

Json summarize_results(const RunResults& results) {
  Json summary{{"features", results.graphs.size()}};
  const std::vector<Verdict> verdicts = results.graphs.verdicts();
  for (std::size_t i = 0; i < verdict_names.size(); ++i) {
    summary["selection"][verdict_names[i]] = std::ranges::count(verdicts, static_cast<Verdict>(i));
  }
  for (const RunResults::Map& entry : results.maps) {
    summary["maps"][entry.kernel] = summarize_map(entry, results.vocabulary.is_known());
  }
  summary["kernels"] = main_kernel_first(column(results.maps, &RunResults::Map::kernel));
  const Families& families = results.main_map().map.families;
  for (Index family = 0; family < std::min<Index>(families.size(), 10); ++family) {
    summary["largest_families"].push_back(families.describe(family));
  }
  return summary;
}

std::string health_caveat(const Json& summary) {
  const Json health = summary.value("health", Json());
  if (health.contains("passed") && health["passed"] != true) {
    return "The dictionary FAILED the health check, and the run went on under --sae.check false. It is most likely fed "
           "wrongly.";
  }
  const Json explained = summary.value("explained_variance", Json());
  if (!explained.is_number() || explained >= least_explained_variance) return "";
  if (health.is_null()) {
    return "The dictionary explains so little that it is most likely fed wrongly. Check its model, hook and scale with "
           "`mechgraph inspect`.";
  }
  return "The dictionary passed the health check, but explains little of this text. It is weak, or the text is unlike "
         "its own.";
}

std::string describe_reading(const Json& summary) {
  std::vector<std::string> clauses;
  if (const Json health = summary.value("health", Json()); health.contains("overrides"))
    clauses.push_back(health["overrides"]);
  if (const Index masked = summary.value("masked_tokens", Index{0}); masked > 0) {
    clauses.push_back(fmt::format("masked tokens, at which no feature was read: {}", with_commas(masked)));
  }
  if (const Index outliers = summary.value("outlier_tokens", Index{0}); outliers > 0) {
    clauses.push_back(
        fmt::format("tokens far above the median norm, left out of the explained variance: {}", with_commas(outliers)));
  }
  return fmt::to_string(fmt::join(clauses, "; "));
}

}  // namespace mechgraph
