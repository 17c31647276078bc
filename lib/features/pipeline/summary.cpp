#include "features/pipeline/summary.hpp"

#include <boost/version.hpp>

#include "base/strings.hpp"
#include "base/version.hpp"
#include "engine/compute/device.hpp"
#include "job/ranks/session.hpp"

namespace mechgraph {
namespace {

MapSummary summarize_map(const RunResults::Map& entry, bool has_types) {
  const DictionaryMap& map = entry.map;
  return {summarize_purity(entry.purity, has_types),
          map.inertia,
          {map.pca.eigenvalues.begin(), map.pca.eigenvalues.end()},
          map.families.size(),
          std::ranges::count(map.families.labels, unassigned),
          map.recall};
}

MotifSummary summarize_motifs(const MotifFile& motifs, const std::vector<Verdict>& verdicts) {
  MotifSummary summary{std::ssize(verdicts) - std::ranges::count(verdicts, Verdict::dead),
                       motifs.size() - std::ranges::count(motifs.names(), ""), 0, 0};
  double scored = 0;
  for (const double score : motifs.scores()) {
    if (std::isnan(score)) continue;
    ++scored;
    summary.mean_score += score;
    summary.mean_variance += score > 0 ? score * score : 0;
  }
  summary.mean_score /= scored;
  summary.mean_variance /= scored;
  return summary;
}

}  // namespace

std::map<std::string, std::string> software_versions() {
  return {{"mechgraph", version()},
          {"libtorch", libtorch_version()},
          {"onednn", onednn_version()},
          {"hdf5", hdf5_version()},
          {"mpi", Session::library_version()},
          {"eigen", EIGEN_VERSION_STRING},
          {"boost", fmt::format("{}.{}.{}", BOOST_VERSION / 100'000, BOOST_VERSION / 100 % 1000, BOOST_VERSION % 100)},
          {"fmt", fmt::format("{}.{}.{}", FMT_VERSION / 10'000, FMT_VERSION / 100 % 100, FMT_VERSION % 100)}};
}

ActivationSummary summarize_activations(const Manifest& manifest, int ranks) {
  const PartInfo total = manifest.total();
  return {.tokens = total.tokens,
          .documents = total.documents,
          .d_sae = manifest.d_sae,
          .l0 = static_cast<double>(total.nonzeros) / std::max<Index>(total.tokens - total.masked, 1),
          .masked_tokens = total.masked,
          .outlier_tokens = manifest.outliers,
          .explained_variance = manifest.explained_variance.value_or(NAN),
          .health = manifest.health,
          .inputs = manifest.inputs,
          .activations_checksum = total.checksum_text(),
          .ranks = ranks,
          .versions = software_versions()};
}

AnalysisSummary summarize_results(const RunResults& results) {
  AnalysisSummary summary{main_kernel_first(column(results.maps, &RunResults::Map::kernel)), results.graphs.size()};
  const std::vector<Verdict> verdicts = results.graphs.verdicts();
  for (std::size_t i = 0; i < verdict_names.size(); ++i)
    summary.selection[std::string(verdict_names[i])] = std::ranges::count(verdicts, static_cast<Verdict>(i));
  if (results.motifs) summary.motifs = summarize_motifs(*results.motifs, verdicts);
  for (const RunResults::Map& entry : results.maps)
    summary.maps[entry.kernel] = summarize_map(entry, results.vocabulary.is_known());
  const Families& families = results.main_map().map.families;
  for (Index family = 0; family < families.size() && summary.largest_families.size() < 10; ++family) {
    if (families.names[family] != high_norm_name) summary.largest_families.push_back(families.describe(family));
  }
  return summary;
}

}  // namespace mechgraph
