// The paper's Tables 6 and 7: code tokens in each cluster, and the clusters on a corpus of Python.

#include "base/strings.hpp"
#include "features/pipeline/pass.hpp"
#include "features/studies/code_tokens.hpp"
#include "features/studies/other_corpus.hpp"
#include "features/studies/study.hpp"
#include "parallel/pieces.hpp"

namespace mechgraph {
namespace {

/// A feature's nodes, by CodeToken.
using CodeCounts = std::array<Index, 4>;

/// Collective.
std::vector<CodeCounts> count_code_tokens(const Subject& subject) {
  std::vector<CodeCounts> counts(subject.mine.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (const Node& node : subject.mine[i].nodes) {
      ++counts[i][static_cast<std::size_t>(code_token(subject.run.vocabulary.text(node.token)))];
    }
  }
  return subject.comm.all_gather(counts);
}

Json code_ratios(const std::vector<CodeCounts>& counts, const Labels& clusters) {
  Json result;
  for (const std::vector<Index>& members : members_of(clusters)) {
    CodeCounts sum{};
    for (const Index row : members) std::ranges::transform(sum, counts[row], sum.begin(), std::plus());
    const auto [keywords, operators, brackets, others] = sum;
    const Index code = keywords + operators + brackets;
    result.push_back({{"cluster", result.size()},
                      {"size", members.size()},
                      {"code_ratio", static_cast<double>(code) / (code + others)},
                      {"keywords", keywords},
                      {"operators", operators},
                      {"brackets", brackets}});
  }
  return result;
}

/// Collective. They are kept, so that they are collected once.
Activations python_activations(const Subject& subject, const DeviceSource& device) {
  RunSettings settings = subject.origin;
  settings.activations.clear();
  settings.corpus = {.synthetic = "python"};
  // The run has had its check, on text that suits the dictionary.
  settings.health_check = false;
  const Path folder = RunFolder{RunFolder{}.studies() / "python"}.activations();
  Output& out = *subject.out;
  CheckedTexts texts;
  const ActivationSource source(subject.comm, settings, texts);
  const CollectionState state = source.inspect(out, folder, true);
  if (state != CollectionState::finished) {
    CollectionPass pass(subject.comm, {&source}, device(settings.compute.precision));
    pass.check_health(0);
    subject.comm.on_root([&] {
      if (state == CollectionState::foreign) retire_collection(out.files(), folder);
    });
    pass.add(0, out, folder);
    pass.collect();
  }
  return {subject.comm, out.folder() / folder};
}

/// The run's features that are eligible on the Python corpus.
struct OnPython {
  std::vector<Index> rows;
  /// This rank's share of their graphs there.
  std::vector<FeatureGraph> graphs;
  Labels types;
};

Json agreement(const Labels& found, const Labels& original, const Labels& types) {
  const Purity score = purity(found, types);
  return {{"ari", adjusted_rand_index(found, original)},
          {"nmi", normalized_mutual_information(found, original)},
          {"purity", score.overall},
          {"floor", score.floor}};
}

Json compute_code(Subject& subject, const DeviceSource& device) {
  if (!subject.run.vocabulary.is_known()) return skipped_for_types();
  Json result{{"python", Json()}};
  OnPython python;
  if (subject.find_dictionary(result)) {
    const OtherCorpus corpus(subject, python_activations(subject, device));
    subject.comm.agree([&] {
      if (corpus.activations().vocabulary() == subject.run.graphs.vocabulary()) return;
      bad_input("the tokens of the model {} are not those of the run's vocabulary.json", subject.origin.model.name);
    });
    python = {corpus.eligible_rows(), corpus.graphs(corpus.eligible_rows())};
    python.types = subject.types_of(python.graphs);
    const Manifest& manifest = corpus.activations().manifest();
    result["python"] = {{"snippets", manifest.total().documents},
                        {"tokens", manifest.total().tokens},
                        {"d_sae", manifest.d_sae},
                        {"active", corpus.active()},
                        {"shared", python.rows.size()}};
  }

  const std::vector<CodeCounts> counts = count_code_tokens(subject);
  const std::vector<const GraphKernel*> kernels = graph_kernels(subject.run.settings.kernel.types);
  const auto map_both = [&](Index k) {
    return std::array{subject.map(*kernels[k], subject.mine), subject.map(*kernels[k], python.graphs)};
  };
  const auto solve = [&](Index k, const std::array<FeatureMap, 2>& maps) {
    const Labels clusters = subject.cluster(*kernels[k], maps[0]);
    Json entry{{"clusters", code_ratios(counts, clusters)}};
    if (python.rows.empty()) return entry;
    const Labels original = subset(clusters, python.rows);
    entry["subset"] = agreement(subject.cluster(*kernels[k], subset(maps[0], python.rows)), original,
                                subset(subject.types, python.rows));
    entry["rebuilt"] = agreement(subject.cluster(*kernels[k], maps[1]), original, python.types);
    return entry;
  };
  const std::vector<Json> pieces = spread_pieces(subject.comm, "code", std::ssize(kernels), map_both, solve);
  result.update(by_kernel(kernels, pieces));
  return result;
}

std::string ratio_table(const std::string& kernel, std::vector<Json> clusters) {
  std::ranges::stable_sort(clusters, std::greater(), [](const Json& c) { return c.at("code_ratio").get<double>(); });
  Table table{{"cluster", "size", "code ratio", "keywords", "operators", "brackets"}};
  for (const Json& c : clusters) {
    table.push_back({c.at("cluster").dump(), c.at("size").dump(), figure(c.at("code_ratio")), c.at("keywords").dump(),
                     c.at("operators").dump(), c.at("brackets").dump()});
  }
  return titled(fmt::format("Code tokens among the nodes of {}'s clusters (Table 6).", kernel), table);
}

std::string code_tables(const Json& result) {
  std::string text;
  Table table{{"kernel", "graphs", "ARI", "NMI", "purity", "floor"}};
  for (const std::string name : result.at("order")) {
    const Json& entry = result.at("kernels").at(name);
    text += ratio_table(name, entry.at("clusters").get<std::vector<Json>>());
    if (!entry.contains("subset")) continue;
    for (const auto& [key, label] :
         {std::pair{"subset", "the run's, as in the paper"}, {"rebuilt", "rebuilt on Python"}}) {
      const Json& row = entry.at(key);
      table.push_back({name, label, figure(row.at("ari")), figure(row.at("nmi")), figure(row.at("purity")),
                       figure(row.at("floor"))});
    }
  }
  const Json& python = result.at("python");
  if (python.is_null()) return text;
  return text + titled(fmt::format("On {} snippets of Python ({} tokens), {} of {} features are active, and {} of the "
                                   "run's {} are eligible. Their clusters against the run's (Table 7):",
                                   with_commas(python.at("snippets")), with_commas(python.at("tokens")),
                                   with_commas(python.at("active")), with_commas(python.at("d_sae")),
                                   with_commas(python.at("shared")), with_commas(result.at("features"))),
                       table);
}

}  // namespace

Study code_study() {
  return {"code", compute_code, code_tables};
}

}  // namespace mechgraph
