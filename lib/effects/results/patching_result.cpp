#include "effects/results/patching_result.hpp"

#include <cmath>
#include <ranges>

#include "base/strings.hpp"
#include "dictionary_set/names/feature_names.hpp"
#include "engine/edge_graph/edge_graph.hpp"
#include "io/csv.hpp"
#include "job/document/chart.hpp"

namespace mechgraph {
namespace {

/// A table leaves smaller shares blank, so that the large ones stand out.
constexpr double least_shown_share = 0.02;
constexpr Index listed_nodes = 12;

struct Patch {
  Index layer, column;
  double share, error;
};

std::vector<Patch> patches_of(const PatchMap& map) {
  std::vector<Patch> patches;
  for (Index layer = 0; layer < std::ssize(map.shares); ++layer) {
    for (Index column = 0; column < std::ssize(map.columns); ++column) {
      const double share = map.shares[layer][column];
      if (!std::isnan(share)) patches.push_back({layer, column, share, map.errors[layer][column]});
    }
  }
  return patches;
}

std::string patched_node(const PatchMap& nodes, const Patch& patch) {
  return node_name_in_layer(patch.layer, patch.column, std::ssize(nodes.columns) - 1);
}

/// Such as `3 " Mary" / " Tom"`, where the corrupt prompt has another token.
std::vector<std::string> position_names(const PatchingResult& result) {
  std::vector<std::string> names;
  names.reserve(result.stream.columns.size());
  for (const std::string& token : result.stream.columns) {
    const std::string& other = result.corrupt_tokens[names.size()];
    names.push_back(fmt::format("{} {:?}{}", names.size(), token, other == token ? "" : fmt::format(" / {:?}", other)));
  }
  return names;
}

/// A row for each position, so that a long prompt makes it no wider.
Document stream_document(const PatchingResult& result) {
  const std::vector<std::string> layers = numerals(std::ssize(result.stream.shares));
  const std::vector<std::string> positions = position_names(result);
  Heatmap map{"The stream, in % of the gap",
              {.label = "before block", .categories = layers},
              {.label = "position", .categories = positions},
              std::vector(positions.size(), std::vector<double>(layers.size(), NAN))};
  Table table{{"position, before block"}};
  table[0].insert(table[0].end(), layers.begin(), layers.end());
  for (const std::string& position : positions) table.emplace_back(1 + layers.size()).front() = position;
  for (const auto& [layer, position, share, error] : patches_of(result.stream)) {
    map.values[position][layer] = 100 * share;
    if (std::abs(share) >= least_shown_share) table[1 + position][1 + layer] = fmt::format("{:.0f}", 100 * share);
  }
  return Document().chart("stream", map).table(table);
}

Document nodes_document(const PatchMap& nodes) {
  Heatmap map{"Heads and MLPs, in % of the gap",
              {.label = "head", .categories = nodes.columns},
              {.label = "layer", .categories = numerals(std::ssize(nodes.shares))},
              std::vector(nodes.shares.size(), std::vector<double>(nodes.columns.size(), NAN))};
  std::vector<Patch> patches = patches_of(nodes);
  for (const Patch& patch : patches) map.values[patch.layer][patch.column] = 100 * patch.share;
  std::ranges::stable_sort(patches, std::greater(), [](const Patch& patch) { return std::abs(patch.share); });
  Table table{{"head or MLP", "share of the gap", "standard error"}};
  for (const Patch& patch : patches | std::views::take(listed_nodes))
    table.push_back({patched_node(nodes, patch), percentage(patch.share), percentage(patch.error)});
  return Document().chart("nodes", map).table(table);
}

std::string gap_text(const PatchMap& map) {
  return fmt::format("On {} prompt{} the logit difference is {}, and {} on the corrupt version{}.",
                     with_commas(map.items), map.items == 1 ? "" : "s", figure(map.logit_diff, 2),
                     figure(map.corrupt_logit_diff, 2), map.items == 1 ? "" : "s");
}

}  // namespace

bool PatchingResult::is_whole() const {
  const auto is_filled = [](const PatchMap& map) {
    const auto fits = [&](const std::vector<double>& row) { return row.size() == map.columns.size(); };
    return !map.columns.empty() && !map.shares.empty() && map.shares.size() == map.errors.size() &&
           std::ranges::all_of(map.shares, fits) && std::ranges::all_of(map.errors, fits);
  };
  return is_filled(stream) && is_filled(nodes) && corrupt_tokens.size() == stream.columns.size();
}

Document patching_document(const PatchingResult& result) {
  return Document()
      .text(result.direction == "restore"
                ? "The model runs on the corrupt prompt, and gets one activation from the real prompt. A figure is the "
                  "share of the gap between their logit differences that this restores."
                : "The model runs on the real prompt, and gets one activation from the corrupt prompt. A figure is the "
                  "share of the gap between their logit differences that this loses.")
      .heading("The residual stream")
      .text(gap_text(result.stream) +
            " The prompts are laid out alike, and the first names the rows. Figures are in %.")
      .append(stream_document(result))
      .heading("Heads and MLPs")
      .text(gap_text(result.nodes) + " Each output is patched at all positions.")
      .append(nodes_document(result.nodes))
      .text(setting_line(result));
}

std::string patching_table(const PatchingResult& result) {
  std::string table = csv_row({"site", "layer", "position", "token", "node", "share", "error"});
  for (const auto& [layer, position, share, error] : patches_of(result.stream)) {
    table += csv_row({"stream", std::to_string(layer), std::to_string(position), result.stream.columns[position], "",
                      term_cell(share), term_cell(error)});
  }
  for (const Patch& patch : patches_of(result.nodes)) {
    table += csv_row({"node", std::to_string(patch.layer), "", "", patched_node(result.nodes, patch),
                      term_cell(patch.share), term_cell(patch.error)});
  }
  return table;
}

}  // namespace mechgraph
