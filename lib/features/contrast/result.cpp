#include "features/contrast/result.hpp"

#include <cmath>
#include <ranges>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t listed_features = 10;
constexpr std::size_t listed_families = 5;
constexpr std::size_t features_with_examples = 2;

std::string rounded_odds(double odds) {
  if (!std::isfinite(odds)) return "∞";
  return odds < 10 ? fmt::format("{:.2g}", odds) : with_commas(std::llround(odds));
}

std::string side_text(const ContrastSide& side) {
  return fmt::format("{}: {} documents, {} tokens", side.name, with_commas(side.documents), with_commas(side.tokens));
}

std::string findings_text(const Contrast& contrast, const Findings& found) {
  return fmt::format("of {}, {} are commoner in {} and {} in {}; {} differ when the sides are shuffled",
                     with_commas(found.tested), with_commas(found.more), contrast.side.name, with_commas(found.fewer),
                     contrast.against.name, with_commas(found.shuffled));
}

std::string caveat_of_lengths(const Contrast& contrast) {
  const ContrastSide& side = contrast.side;
  const ContrastSide& against = contrast.against;
  if (contrast.efficiency >= 0.5) return "";
  const auto mean_length = [](const ContrastSide& own) { return own.tokens / std::max<Index>(own.documents, 1); };
  return fmt::format(
      "the sides differ so much in length that the test has the power of {:.0f}% of their documents. To compare the "
      "documents' beginnings, add --contrast.tokens {}",
      100 * contrast.efficiency, std::max<Index>(std::min(mean_length(side), mean_length(against)) / 2, 1));
}

Table table_of(const Contrast& contrast, const std::string& what, std::span<const Difference> differences) {
  Table table{{what, "fires", shortened(contrast.side.name, 20), shortened(contrast.against.name, 20), "odds ratio",
               "q", "name"}};
  for (const Difference& each : differences) {
    table.push_back({fmt::to_string(each.id), each.by_strong ? "strongly" : "at all", percentage(each.surer().share),
                     percentage(each.surer().share_against), each.surer().odds_text(), each.q_text(),
                     shortened(each.meaning(), 64)});
  }
  return table;
}

void add_findings(Document& document, const Contrast& contrast, const ContrastSide& side,
                  std::vector<Difference> Findings::* list) {
  const auto first = [](const std::vector<Difference>& all, std::size_t count) {
    return std::span(all).first(std::min(all.size(), count));
  };
  const std::vector<Difference>& features = contrast.features.*list;
  const std::vector<Difference> families = contrast.families.value_or(Findings()).*list;
  if (features.empty() && families.empty()) return;
  document.heading("Commoner in " + side.name);
  if (!features.empty()) document.table(table_of(contrast, "feature", first(features, listed_features)));
  if (!families.empty()) document.table(table_of(contrast, "family", first(families, listed_families)));
  for (const Difference& each : first(features, features_with_examples)) {
    for (const auto& [name, examples] :
         {std::pair{&contrast.side.name, &each.examples}, {&contrast.against.name, &each.examples_against}}) {
      if (examples->empty()) continue;
      document.text(fmt::format("{} {}in {}:", each.id, contrast.paired ? "only " : "", *name))
          .lines(format_contexts({examples->front()}));
    }
  }
}

}  // namespace

std::string Shares::odds_text() const {
  return fmt::format("{} ({} to {})", rounded_odds(odds_ratio), rounded_odds(odds_low), rounded_odds(odds_high));
}

Document contrast_overview(const Contrast& contrast) {
  std::string test = contrast.paired ? "each document with itself" : "among documents of like length";
  if (contrast.tokens) test += fmt::format(", on the first {} tokens", with_commas(contrast.tokens.value()));
  return Document()
      .facts({{"side", side_text(contrast.side)},
              {"against", side_text(contrast.against)},
              {"test", fmt::format("{}, at a false discovery rate of {}", test, false_discovery_rate)},
              {"features", findings_text(contrast, contrast.features)},
              {"families", contrast.families ? findings_text(contrast, contrast.families.value())
                                             : "none, and no names. `mechgraph run` finds both"}})
      .warning(caveat_of_lengths(contrast));
}

Document document_of(const Contrast& contrast) {
  Document document = contrast_overview(contrast);
  add_findings(document, contrast, contrast.side, &Findings::top);
  add_findings(document, contrast, contrast.against, &Findings::top_against);
  return document;
}

}  // namespace mechgraph
