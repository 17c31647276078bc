#include "report/features/details.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/progress.hpp"
#include "features/kernels/map_file.hpp"
#include "features/results/likeness.hpp"
#include "job/ranks/partition.hpp"
#include "report/features/feature_data.hpp"
#include "report/features/kept_contexts.hpp"
#include "report/site/files.hpp"

namespace mechgraph {
namespace {

constexpr Index neighbors_shown = 10;
constexpr Index reasons_shown = 3;
/// Of the strongest contexts. All contexts at this length would more than double the report.
constexpr Index passage_radius = 32;
static_assert(graphs_per_batch % features_per_chunk == 0);

std::string chunk_name(Index chunk) {
  return fmt::format("features-{}", chunk);
}

/// One map's neighbours, and what explains them.
struct ShownNeighbors {
  /// Collective.
  ShownNeighbors(const Communicator& comm, const RunReader& run, const std::string& name)
      : kernel(&find_kernel(name)),
        inputs(run.settings.kernel_inputs()),
        lists(comm.agreed([&] { return run.map(name).neighbors; })),
        file(run.folder.map(name)) {
    const bool has_reasons = comm.agreed([&] { return !read_reasons(file, {0, 1}).empty(); });
    // A dimension of the residual stream explains nothing.
    if (!has_reasons && kernel->reads != GraphKernel::Reads::decoder)
      map = pack_graphs(comm, run.graphs, *kernel, inputs);
  }

  /// The row, similarity, likeness and reasons of each neighbour. `stored` has the reasons from the row `first` on, if
  /// the file has any. `own` is scratch space for this map.
  void add(JsonText& json, Index row, std::span<const Likeness> likeness, const std::vector<MapEntry>& stored,
           Index first, SpreadRow& own, const Vocabulary& vocabulary) const {
    if (map.rows() > 0) own.load(row);
    json.open();
    for (Index i = 0; i < neighbors_shown && lists[row][i].item >= 0; ++i) {
      const auto [other, similarity] = lists[row][i];
      json.open().whole(other).figure(similarity);
      json.open()
          .figure(likeness[i].role_similarity)
          .figure(likeness[i].correlation)
          .figure(likeness[i].decoder_cosine)
          .close();
      std::vector<MapEntry> terms;
      if (map.rows() > 0) terms = own.leading_terms(other, reasons_shown);
      if (!stored.empty()) terms = reasons_at(stored, (row - first) * neighbor_count + i);
      for (const MapEntry& term : terms | std::views::take(reasons_shown))
        json.open().text(kernel->describe(term.key, inputs, vocabulary)).figure(term.value).close();
      json.close();
    }
    json.close();
  }

  const GraphKernel* kernel;
  KernelInputs inputs;
  NeighborLists lists;
  Path file;
  /// The feature map, to compute the reasons from. Empty if `file` has the reasons.
  PackedMap map;
};

/// For each of `rows` its graph, its profile, and its neighbours by each kernel. The passages start at the row `first`.
std::vector<std::string> describe_features(const RunReader& run, Range rows, Index first, const FeatureData& data,
                                           const std::vector<ShownNeighbors>& maps) {
  const std::vector<FeatureGraph> graphs = run.graphs.read(rows);
  const std::vector<Profile> profiles = profiles_of(graphs, run.profiles);
  const std::vector<ScoredMotif> motifs = motifs_of(graphs, run.motifs);
  const std::optional<ExtremeLogits> logits = read_logits(run.folder.logits(), rows);
  std::vector<std::vector<Likeness>> likeness;
  std::vector<std::vector<MapEntry>> reasons;
  for (const ShownNeighbors& map : maps) {
    likeness.push_back(read_likeness(run.folder.neighbors(), std::string(map.kernel->name), rows));
    reasons.push_back(read_reasons(map.file, rows));
  }
  std::vector<std::string> texts(graphs.size());
#pragma omp parallel
  {
    std::vector<SpreadRow> scratch;
    scratch.reserve(maps.size());
    for (const ShownNeighbors& map : maps) scratch.emplace_back(map.map);
#pragma omp for schedule(dynamic, 4)
    for (Index i = 0; i < rows.size(); ++i) {
      JsonText json;
      data.add_graph(json.open(), graphs[i]);
      data.add_profile(json.open("{"), graphs[i], profiles[i], rows.begin + i - first);
      data.add_motif(json, motifs[i], rows.begin + i - first);
      if (logits) data.add_logits(json, *logits, i);
      json.close('}');
      for (std::size_t k = 0; k < maps.size(); ++k)
        maps[k].add(json, rows.begin + i, std::span(likeness[k]).subspan(i * neighbor_count), reasons[k], rows.begin,
                    scratch[k], run.vocabulary);
      texts[i] = json.close().str();
    }
  }
  return texts;
}

/// Gives the details of one file's features the contexts that the first of these reports has. Returns their tokens.
Index keep_earlier_contexts(std::span<std::string> details, const std::string& file, const std::vector<Path>& reports) {
  Index tokens = 0;
  for (auto report = reports.begin(); report != reports.end() && tokens == 0; ++report) {
    const std::vector<Json> earlier = read_earlier_details(*report / file);
    for (std::size_t i = 0; i < std::min(earlier.size(), details.size()); ++i)
      tokens += keep_contexts(details[i], earlier[i]);
  }
  return tokens;
}

}  // namespace

bool has_contexts(const Path& report) {
  return !read_earlier_details(report / ReportFiles::data_file(chunk_name(0))).empty();
}

WrittenDetails write_details(Output& out, const Path& folder, const RunReader& run,
                             const std::optional<Activations>& activations) {
  const Communicator& comm = out.comm();
  const BlockPartition partition{ceil_div(run.graphs.size(), features_per_chunk), comm.size()};
  const Range chunks = partition.range(comm.rank());
  const auto first_row = [&](Index chunk) { return std::min(chunk * features_per_chunk, run.graphs.size()); };
  const Range rows{first_row(chunks.begin), first_row(chunks.end)};
  const std::optional<Passages> passages =
      activations ? std::optional(find_passages(comm, *activations, run, rows, passage_radius)) : std::nullopt;
  std::vector<ShownNeighbors> maps;
  for (const std::string& kernel : main_kernel_first(run.settings.kernel.types)) maps.emplace_back(comm, run, kernel);

  std::vector<std::string> files;
  std::vector<Stage> stages;
  stages.reserve(partition.count);
  for (Index chunk = 0; chunk < partition.count; ++chunk)
    stages.push_back({chunk_name(chunk), folder / files.emplace_back(ReportFiles::data_file(chunk_name(chunk)))});
  // No old file is retired first, since each is read before it is replaced.
  const SharedFiles shared = out.share(stages);
  Index kept_tokens = 0;
  comm.agree([&] {
    const FeatureData data(run, passages ? &*passages : nullptr);
    Progress progress("report", "features", rows.size());
    for (Index first = rows.begin; first < rows.end; first += graphs_per_batch) {
      const Range batch{first, std::min(first + graphs_per_batch, rows.end)};
      std::vector<std::string> texts = describe_features(run, batch, rows.begin, data, maps);
      for (Index at = 0; at < batch.size(); at += features_per_chunk) {
        const Index chunk = (first + at) / features_per_chunk;
        const std::span own = std::span(texts).subspan(at, std::min(features_per_chunk, batch.size() - at));
        if (!activations && !run.hides_text)
          kept_tokens += keep_earlier_contexts(own, files[chunk], {out.folder() / folder, run.folder.report()});
        write_file(shared.target(folder / files[chunk]),
                   ReportFiles::data_script(chunk_name(chunk), fmt::format("[{}]", fmt::join(own, ",\n"))));
      }
      progress.advance(batch.size());
    }
  });
  const Index tokens = run.summary.tokens;
  if (passages) return {files, {count_held_tokens(comm, *passages, tokens), tokens}};
  return {files, {std::min(comm.sum(kept_tokens), tokens), tokens, true}};
}

}  // namespace mechgraph
