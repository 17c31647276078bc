#include "live/model/probe_output.hpp"

#include <ranges>

#include "base/typed_json.hpp"
#include "job/document/document.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t rows_of_a_table = 10'000;

struct ProbedToken {
  /// In a data file.
  std::optional<Index> row;
  Index position;
  TokenId id;
  std::string text;
};
MECHGRAPH_JSON(ProbedToken, row, position, id, text)

/// Visits each token with its features, the strongest first.
void for_each_probed(ProbedRun& probed,
                     const std::function<void(const ProbedToken&, const std::vector<Activation>&)>& visit) {
  const ProbedTexts& texts = *probed.texts;
  Index text = 0;
  Index at = 0;
  probed.codes.replay([&](std::span<const Activation> code) {
    while (at == texts.tokens.offsets[text + 1]) ++text;
    std::vector<Activation> active(code.begin(), code.end());
    std::ranges::stable_sort(active, std::greater(), &Activation::value);
    const TokenId id = texts.tokens.values[at];
    visit({texts.rows.empty() ? std::nullopt : std::optional(texts.rows[text]), at - texts.tokens.offsets[text], id,
           probed.run->reader().vocabulary.text(id)},
          active);
    ++at;
  });
}

/// The text of an object that has keys, up to where the value of one more key follows.
std::string opened_for(const Json& object, std::string_view key) {
  const std::string text = format_json_line(object);
  return fmt::format(R"({},"{}":)", std::string_view(text).substr(0, text.size() - 1), key);
}

void write_probed_tokens(ProbedRun& probed, Index described, const WritePiece& write) {
  Catalog& catalog = probed.run->catalog();
  // By feature. All of an entry but its value is the same at each token.
  std::unordered_map<FeatureId, std::string> with_tokens;
  std::unordered_map<FeatureId, std::string> only_named;
  write(fmt::format(R"("empty_rows": {}, "tokens": [)", probed.texts->empty_rows));
  const char* separator = "\n";
  for_each_probed(probed, [&](const ProbedToken& token, const std::vector<Activation>& active) {
    std::string line = std::exchange(separator, ",\n") + opened_for(token, "features") + "[";
    for (Index rank = 0; rank < std::ssize(active); ++rank) {
      const auto [feature, value] = active[rank];
      std::string& start = (rank < described ? with_tokens : only_named)[feature];
      if (start.empty())
        start = rank < described ? opened_for(catalog.describe(feature), "value")
                                 : opened_for(catalog.name(feature), "value");
      fmt::format_to(std::back_inserter(line), "{}{}{}}}", rank == 0 ? "" : ",", start, double{value});
    }
    write(line + "]}");
  });
  write("\n]");
}

void write_probed_table(ProbedRun& probed, Index top, const WritePiece& write) {
  Catalog& catalog = probed.run->catalog();
  const Index first_column = probed.texts->rows.empty() ? 1 : 0;
  Table table;
  const auto add = [&](const std::vector<std::string>& cells) {
    table.emplace_back(cells.begin() + first_column, cells.end());
  };
  const auto flush = [&] {
    if (!table.empty()) write(Document().table(std::exchange(table, {})).for_terminal());
  };
  for_each_probed(probed, [&](const ProbedToken& token, const std::vector<Activation>& active) {
    if (table.size() >= rows_of_a_table) {
      flush();
      write("\n");
    }
    if (table.empty()) add({"row", "token", "feature", "value", "fires on", "name"});
    std::string row = token.row && token.position == 0 ? std::to_string(*token.row) : "";
    std::string text = fmt::format("{:?}", token.text);
    if (active.empty()) add({row, text, "none"});
    for (const auto [feature, value] : active | std::views::take(top)) {
      const auto entry = catalog.describe(feature);
      add({std::exchange(row, ""), std::exchange(text, ""), std::to_string(feature), figure(double{value}, 2),
           fires_on_cell(entry), name_cell(entry)});
    }
  });
  flush();
}

}  // namespace

void write_probe_json(std::deque<ProbedRun>& runs, Index described, const WritePiece& write) {
  write(R"({"format": "mechgraph.probe", )");
  if (runs.front().run->name().empty()) {
    write_probed_tokens(runs.front(), described, write);
  } else {
    const char* before = R"("members": [)";
    for (ProbedRun& member : runs) {
      write(fmt::format(R"({}{{"name": {}, )", std::exchange(before, ",\n"), format_json_line(member.run->name())));
      write_probed_tokens(member, described, write);
      write("}");
    }
    write("]");
  }
  write("}\n");
}

void write_probe_tables(std::deque<ProbedRun>& runs, Index top, const WritePiece& write) {
  for (ProbedRun& member : runs) {
    if (&member != &runs.front()) write("\n");
    write(Document().heading(member.run->name()).for_terminal());
    write_probed_table(member, top, write);
  }
  write(Document().text(describe_empty_rows(runs.front().texts->empty_rows)).for_terminal());
}

}  // namespace mechgraph
