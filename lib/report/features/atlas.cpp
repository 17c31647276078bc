#include "report/features/atlas.hpp"

#include <map>

#include "base/progress.hpp"
#include "features/kernels/map_file.hpp"
#include "report/features/details.hpp"
#include "report/features/maps.hpp"
#include "report/site/report.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t tokens_in_a_label = 3;

std::string atlas_fingerprint(const RunReader& run) {
  std::string inputs = Report::fingerprint() + run.graphs.fingerprint();
  for (const std::string& kernel : main_kernel_first(run.settings.kernel.types))
    inputs += Hdf5Reader(run.folder.map(kernel), map_format).text_attribute("fingerprint").value_or("");
  return fingerprint_of(inputs, {});
}

/// Collective. A run is often copied off a cluster without them.
std::optional<Activations> open_activations(const Communicator& comm, const RunReader& run) {
  try {
    Activations activations(comm, run.activations());
    if (run.settings.graphs_fingerprint(activations.fingerprint()) == run.graphs.fingerprint()) return activations;
    warn(fmt::format("the report has no contexts: {} no longer holds the activations of these graphs",
                     run.activations().string()));
  } catch (const AgreedError& error) {
    warn(fmt::format("the report has no contexts: {}", error.what()));
  }
  return std::nullopt;
}

/// "index" is what the first view needs of every feature. "search" has for each token the rows that fire on it, each
/// with the token's share, in percent, of the row's scores in that role.
void write_indexes(const RunReader& run, ReportFiles& files) {
  Json index{{"ids", run.feature_ids}, {"chunk", features_per_chunk}, {"texts", Json::array()}};
  std::map<TokenId, Index> numbers;
  std::map<TokenId, std::vector<Index>> firing;
  Index row = 0;
  const auto add = [&](const FeatureGraph& graph) {
    const std::span<const RoleEdge> at = std::ranges::equal_range(graph.roles, Role::at, {}, &RoleEdge::role);
    double total = 0;
    for (const RoleEdge& edge : at) total += edge.score;
    std::vector<Index> label;
    for (const RoleEdge& edge : at) {
      std::vector<Index>& rows = firing[edge.token];
      rows.insert(rows.end(), {row, std::lround(100 * edge.score / total)});
      if (label.size() == tokens_in_a_label) continue;
      const auto [entry, is_new] = numbers.emplace(edge.token, std::ssize(numbers));
      if (is_new) index["texts"].push_back(run.vocabulary.text(edge.token));
      label.push_back(entry->second);
    }
    index["tokens"].push_back(label);
    index["fraction"].push_back(rounded(graph.fraction));
    if (run.vocabulary.is_known()) index["type"].push_back(run.vocabulary.type_of(graph));
    ++row;
  };
  run.graphs.for_each_batch({0, run.graphs.size()}, [&](const auto& batch) { std::ranges::for_each(batch, add); });
  index["type_names"] = token_type_names;
  files.write_data("index", index);

  Json search{{"tokens", Json::array()}, {"verdicts", run.graphs.verdicts()}};
  for (const auto& [token, rows] : firing) search["tokens"].push_back(Json::array({run.vocabulary.text(token), rows}));
  for (std::size_t i = 0; i < verdict_names.size(); ++i)
    search["verdict_names"].push_back(verdict_phrase(static_cast<Verdict>(i)));
  files.write_data("search", search);
}

}  // namespace

void write_atlas(Output& out, const Path& folder, const RunReader& run) {
  const Communicator& comm = out.comm();
  std::optional<ReportFiles> files;
  const std::string fingerprint = comm.from_root([&] {
    files.emplace(out.files(), folder, "atlas");
    return atlas_fingerprint(run);
  });
  const auto is_from = [&](const std::string& wanted) {
    return comm.from_root([&] { return files.value().are_from(wanted); });
  };
  if (is_from(fingerprint)) return;
  const std::optional<Activations> activations = open_activations(comm, run);
  const std::string outcome = activations ? fingerprint : fingerprint + " without contexts";
  if (is_from(outcome)) return;
  comm.on_root([&] { files.value().start(); });
  const std::vector<std::string> details = write_details(out, folder, run, activations);
  comm.on_root([&] {
    for (const std::string& file : details) files.value().adopt(file);
    write_indexes(run, files.value());
    Progress progress("report", "maps", std::ssize(run.settings.kernel.types));
    for (const std::string& kernel : run.settings.kernel.types) {
      write_map_view(run, kernel, files.value());
      progress.advance(1);
    }
    files.value().finish(outcome);
  });
}

}  // namespace mechgraph
