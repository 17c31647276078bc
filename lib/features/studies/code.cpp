// The paper's Tables 6 and 7: code tokens in each cluster, and the clusters on a corpus of Python.

#include "base/strings.hpp"
#include "features/studies/code_tokens.hpp"
#include "features/studies/other_corpus.hpp"
#include "features/studies/study.hpp"
#include "job/ranks/pieces.hpp"

namespace mechgraph {
namespace {

/// How many of a feature's nodes are of each CodeToken.
using CodeCounts = std::array<Index, 4>;

/// Collective.
std::vector<CodeCounts> count_code_tokens(const StudiedRun& studied) {
  std::vector<CodeCounts> counts(studied.mine.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (const Node& node : studied.mine[i].nodes) {
      ++counts[i][static_cast<std::size_t>(code_token(studied.run.vocabulary.text(node.token)))];
    }
  }
  return studied.comm.all_gather(counts);
}

std::vector<CodeInCluster> code_ratios(const std::vector<CodeCounts>& counts, const Labels& clusters) {
  std::vector<CodeInCluster> result;
  for (const std::vector<Index>& members : members_of(clusters)) {
    CodeCounts sum{};
    for (const Index row : members) std::ranges::transform(sum, counts[row], sum.begin(), std::plus());
    const auto [keywords, operators, brackets, others] = sum;
    const Index code = keywords + operators + brackets;
    result.push_back({std::ssize(result), std::ssize(members), static_cast<double>(code) / (code + others), keywords,
                      operators, brackets});
  }
  return result;
}

/// The run's features that are eligible on the Python corpus.
struct OnPython {
  std::vector<Index> rows;
  /// This rank's share of those features' graphs on the Python corpus.
  std::vector<FeatureGraph> graphs;
  Labels types;
};

ClusterAgreement agreement(const Labels& found, const Labels& original, const Labels& types) {
  const Purity score = purity(found, types);
  return {adjusted_rand_index(found, original), normalized_mutual_information(found, original), score.overall,
          score.floor};
}

}  // namespace

Json compute_code(StudiedRun& studied, StudyHeader& header, const DeviceMaker& device) {
  if (!studied.run.vocabulary.is_known()) return skip_for_types(header);
  Nullable<PythonCorpus> counted;
  OnPython python;
  if (studied.find_dictionary(header)) {
    const OtherCorpus corpus(studied, collect_beside(studied, "python", {.synthetic = "python"}, device));
    python = {corpus.eligible_rows(), corpus.graphs(corpus.eligible_rows())};
    python.types = studied.types_of(python.graphs);
    const Manifest& manifest = corpus.activations().manifest();
    counted = PythonCorpus{manifest.total().documents, manifest.total().tokens, manifest.d_sae, corpus.active(),
                           std::ssize(python.rows)};
  }

  const std::vector<CodeCounts> counts = count_code_tokens(studied);
  const std::vector<const GraphKernel*> kernels = graph_kernels(studied.run.settings.kernel.types);
  const auto map_both = [&](Index k) {
    return std::array{studied.map(*kernels[k], studied.mine), studied.map(*kernels[k], python.graphs)};
  };
  const auto solve = [&](Index k, const std::array<FeatureMap, 2>& maps) {
    const Labels clusters = studied.cluster(*kernels[k], maps[0]);
    CodeOfKernel entry{code_ratios(counts, clusters)};
    if (python.rows.empty()) return entry;
    const Labels original = subset(clusters, python.rows);
    entry.subset = agreement(studied.cluster(*kernels[k], subset(maps[0], python.rows)), original,
                             subset(studied.types, python.rows));
    entry.rebuilt = agreement(studied.cluster(*kernels[k], maps[1]), original, python.types);
    return entry;
  };
  const std::vector<Json> pieces = spread_pieces(studied.comm, "code", std::ssize(kernels), map_both, solve);
  return CodeStudy{by_kernel<CodeOfKernel>(kernels, pieces), counted};
}

}  // namespace mechgraph
