#include "report/features/details.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/progress.hpp"
#include "features/results/likeness.hpp"
#include "parallel/partition.hpp"
#include "report/features/feature_data.hpp"
#include "report/site/files.hpp"

namespace mechgraph {
namespace {

constexpr Index neighbors_shown = 10;
constexpr Index reasons_shown = 3;

std::string chunk_name(Index chunk) {
  return fmt::format("features-{}", chunk);
}

/// For each of those rows the text of a JSON array: row, similarity, likeness and reasons of each neighbour.
std::vector<std::string> describe_neighbors(const RunReader& run, const std::string& name, Range rows) {
  const GraphKernel& kernel = find_kernel(name);
  const NeighborLists neighbors = run.map(name).neighbors;
  const std::vector<Likeness> likeness = read_likeness(run.folder.neighbors(), name, rows);
  const KernelInputs inputs = run.settings.kernel_inputs();
  // A dimension of the residual stream explains nothing.
  const bool explains = kernel.reads != GraphKernel::Reads::decoder && rows.size() > 0;
  FeatureMap map = explains ? map_graphs(run.graphs, {0, run.graphs.size()}, kernel, inputs) : FeatureMap();
  sort_rows_by_key(map);

  std::vector<std::string> texts(rows.size());
#pragma omp parallel for schedule(dynamic, 64)
  for (Index row = rows.begin; row < rows.end; ++row) {
    Json list = Json::array();
    for (const auto& [other, similarity] : neighbors[row] | std::views::take(neighbors_shown)) {
      if (other < 0) break;
      const Likeness& pair = likeness[(row - rows.begin) * neighbor_count + std::ssize(list)];
      list.push_back({other,
                      rounded(similarity),
                      {rounded(pair.role_similarity), rounded(pair.correlation), rounded(pair.decoder_cosine)}});
      if (!explains) continue;
      for (const MapEntry& term : leading_terms(map[row], map[other], similarity, reasons_shown))
        list.back().push_back(Json::array({kernel.describe(term.key, inputs, run.vocabulary), rounded(term.value)}));
    }
    texts[row - rows.begin] = list.dump();
  }
  return texts;
}

/// For each of those rows its graph, its profile, and its neighbours by each kernel. `passages` and `neighbors` start
/// at the row `first`.
std::string chunk_data(const RunReader& run, Range rows, Index first, const Passages& passages,
                       const std::vector<std::vector<std::string>>& neighbors) {
  const std::vector<FeatureGraph> graphs = run.graphs.read(rows);
  const std::vector<Profile> profiles = profiles_of(graphs, run.profiles);
  const std::optional<ExtremeLogits> logits = read_logits(run.folder.logits(), rows);
  std::vector<std::string> texts(graphs.size());
#pragma omp parallel for schedule(dynamic, 4)
  for (Index i = 0; i < rows.size(); ++i) {
    const Index at = rows.begin + i - first;
    Json profile = profile_data(run, graphs[i], profiles[i],
                                passages.features.empty() ? nullptr : &passages.features[at], passages.origins);
    if (logits) profile["logits"] = logit_data(*logits, i, run.vocabulary);
    texts[i] = "[" + format_json_line(graph_data(graphs[i], run.vocabulary)) + "," + format_json_line(profile);
    for (const std::vector<std::string>& lists : neighbors) texts[i] += "," + lists[at];
    texts[i] += "]";
  }
  return fmt::format("[{}]", fmt::join(texts, ",\n"));
}

}  // namespace

std::vector<std::string> write_details(Output& out, const Path& folder, const RunReader& run,
                                       const std::optional<Activations>& activations) {
  const Communicator& comm = out.comm();
  const BlockPartition partition{ceil_div(run.graphs.size(), features_per_chunk), comm.size()};
  const Range chunks = partition.range(comm.rank());
  const auto first_row = [&](Index chunk) { return std::min(chunk * features_per_chunk, run.graphs.size()); };
  const Range rows{first_row(chunks.begin), first_row(chunks.end)};
  const Passages passages = activations ? find_passages(comm, *activations, run, rows) : Passages();

  std::vector<std::string> files;
  std::map<std::string, std::string> names;
  for (Index chunk = 0; chunk < partition.count; ++chunk)
    names[folder / files.emplace_back(ReportFiles::data_file(chunk_name(chunk)))];
  const SharedFiles shared = out.share(names);
  comm.agree([&] {
    std::vector<std::vector<std::string>> neighbors;
    neighbors.reserve(run.settings.kernel.types.size());
    for (const std::string& kernel : main_kernel_first(run.settings.kernel.types))
      neighbors.push_back(describe_neighbors(run, kernel, rows));
    Progress progress("report", "features", rows.size());
    for (Index chunk = chunks.begin; chunk < chunks.end; ++chunk) {
      const Range own{first_row(chunk), first_row(chunk + 1)};
      write_file(shared.target(folder / files[chunk]),
                 ReportFiles::data_script(chunk_name(chunk), chunk_data(run, own, rows.begin, passages, neighbors)));
      progress.advance(own.size());
    }
  });
  return files;
}

}  // namespace mechgraph
