#include "report/features/details.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/progress.hpp"
#include "io/utf8.hpp"
#include "parallel/partition.hpp"
#include "report/features/profiles.hpp"
#include "report/site/files.hpp"

namespace mechgraph {
namespace {

constexpr Index contexts_shown = 10;
constexpr Index most_context_radius = 20;
constexpr Index tokens_per_role = 8;
constexpr Index nodes_shown = 60;
constexpr Index edges_shown = 100;
constexpr Index neighbors_shown = 10;
constexpr Index reasons_shown = 3;

std::string chunk_name(Index chunk) {
  return fmt::format("features-{}", chunk);
}

/// `values` lists pairs of a token's number and its activation. Tokens that make one character are joined, and take the
/// highest.
Json describe_context(const Profile::PlacedContext& context, const Vocabulary& vocabulary) {
  const std::span<const TokenId> tokens = context.tokens;
  Json result{{"position", context.position}, {"values", Json::array()}};
  Json texts;
  for (Index at = 0; at < std::ssize(tokens);) {
    Index length = 1;
    const auto is_whole = [&] { return is_utf8(vocabulary.bytes(tokens.subspan(at, length))); };
    while (length < 8 && at + length < std::ssize(tokens) && !is_whole()) ++length;
    if (length > 1 && !is_whole()) length = 1;
    if (at <= context.center) result["center"] = texts.size();
    if (const float value = std::ranges::max(std::span(context.values).subspan(at, length)); value != 0)
      result["values"].push_back({texts.size(), rounded(value)});
    texts.push_back(escape_invalid_bytes(vocabulary.bytes(tokens.subspan(at, length))));
    at += length;
  }
  result["tokens"] = std::move(texts);
  return result;
}

Json describe_graph(const FeatureGraph& graph, const Vocabulary& vocabulary) {
  Json roles(role_names.size(), Json::array());
  for (const RoleEdge& edge : graph.roles) {
    Json& list = roles[static_cast<std::size_t>(edge.role)];
    if (std::ssize(list) < tokens_per_role)
      list.push_back(Json::array({vocabulary.text(edge.token), rounded(edge.score)}));
  }
  Json nodes = Json::array();
  for (const Node& node : graph.nodes | std::views::take(nodes_shown))
    nodes.push_back(Json::array({vocabulary.text(node.token), node.count}));
  std::vector<Edge> edges = graph.edges;
  std::erase_if(edges, [](const Edge& edge) { return edge.b >= nodes_shown; });
  std::ranges::stable_sort(edges, std::greater(), &Edge::weight);
  std::vector<std::int32_t> triples;
  for (const Edge& edge : edges | std::views::take(edges_shown))
    triples.insert(triples.end(), {edge.a, edge.b, edge.weight});
  return {{"events", graph.events.size()},
          {"roles", std::move(roles)},
          {"nodes", std::move(nodes)},
          {"edges", triples},
          {"all_edges", graph.edges.size()}};
}

/// For each of those rows the text of a JSON array: row, similarity and reasons of each neighbour.
std::vector<std::string> describe_neighbors(const RunReader& run, const std::string& name, Range rows) {
  const GraphKernel& kernel = find_kernel(name);
  const NeighborLists neighbors = run.map(name).neighbors;
  const KernelInputs inputs = run.settings.kernel_inputs();
  // A dimension of the residual stream explains nothing.
  const bool explains = kernel.reads != GraphKernel::Reads::decoder && rows.size() > 0;
  FeatureMap map = explains ? map_graphs(run.graphs, {0, run.graphs.size()}, kernel, inputs) : FeatureMap();
#pragma omp parallel for
  for (Index row = 0; row < map.rows(); ++row)
    std::ranges::sort(std::span(map.values).subspan(map.offsets[row], map.range(row).size()), {}, &MapEntry::key);

  std::vector<std::string> texts(rows.size());
#pragma omp parallel for schedule(dynamic, 64)
  for (Index row = rows.begin; row < rows.end; ++row) {
    Json list = Json::array();
    for (const auto& [other, similarity] : neighbors[row] | std::views::take(neighbors_shown)) {
      if (other < 0) break;
      list.push_back({other, rounded(similarity)});
      if (!explains) continue;
      for (const MapEntry& term : leading_terms(map[row], map[other], similarity, reasons_shown))
        list.back().push_back(Json::array({kernel.describe(term.key, inputs, run.vocabulary), rounded(term.value)}));
    }
    texts[row - rows.begin] = list.dump();
  }
  return texts;
}

Json describe_profile(Profile profile, const FeatureGraph& graph, const Vocabulary& vocabulary) {
  Json contexts = Json::array();
  for (const auto& context : profile.contexts) contexts.push_back(describe_context(context, vocabulary));
  if (contexts.empty()) {
    for (const Event& event : graph.events) profile.histogram.add(event.value);
  }
  return {{"contexts", std::move(contexts)},
          {"histogram", profile.histogram.counts},
          {"bin_width", profile.histogram.bin_width}};
}

}  // namespace

double rounded(double value) {
  if (value == 0) return 0;
  const double digits = 2 - std::floor(std::log10(std::abs(value)));
  const double scale = std::pow(10, std::abs(digits));
  return digits > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

std::vector<std::string> write_details(Output& out, const Path& folder, const RunReader& run,
                                       const std::optional<Activations>& activations) {
  const Communicator& comm = out.comm();
  const BlockPartition partition{ceil_div(run.graphs.size(), features_per_chunk), comm.size()};
  const Range chunks = partition.range(comm.rank());
  const auto first_row = [&](Index chunk) { return std::min(chunk * features_per_chunk, run.graphs.size()); };
  const Range rows{first_row(chunks.begin), first_row(chunks.end)};
  const std::vector<Profile> profiles =
      !activations ? std::vector<Profile>(rows.size())
                   : profile_features(comm, *activations, comm.agreed([&] { return run.graphs.read_events(rows); }),
                                      std::min(run.settings.graph.window, most_context_radius), contexts_shown);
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
      const std::vector<FeatureGraph> graphs = run.graphs.read({first_row(chunk), first_row(chunk + 1)});
      // For each feature its graph, its profile, and its neighbours by each kernel.
      std::vector<std::string> texts(graphs.size());
#pragma omp parallel for schedule(dynamic, 4)
      for (Index i = 0; i < std::ssize(graphs); ++i) {
        const Index at = first_row(chunk) + i - rows.begin;
        texts[i] = "[" + describe_graph(graphs[i], run.vocabulary).dump() + "," +
                   describe_profile(profiles[at], graphs[i], run.vocabulary).dump();
        for (const std::vector<std::string>& lists : neighbors) texts[i] += "," + lists[at];
        texts[i] += "]";
      }
      write_file(shared.target(folder / files[chunk]),
                 ReportFiles::data_script(chunk_name(chunk), fmt::format("[{}]", fmt::join(texts, ",\n"))));
      progress.advance(std::ssize(graphs));
    }
  });
  return files;
}

}  // namespace mechgraph
