#include "effects/results/effect_tables.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"
#include "features/results/catalog.hpp"

namespace mechgraph {
namespace {

/// `kind` is "feature" or "family", as in the addresses of a run's report.
Cell number_cell(const RunPages& pages, const std::string& dictionary, const char* kind, Index number) {
  const auto page = pages.find(dictionary);
  return {std::to_string(number), page == pages.end() ? "" : fmt::format("{}#/{}/{}", page->second, kind, number)};
}

LinkedTable family_table(const std::vector<NamedFamily>& families, const TermListing& listing) {
  LinkedTable table{{"dictionary", "family", "effect", "true effect", "name"}};
  for (const NamedFamily& each : families | std::views::take(listing.rows)) {
    table.push_back({each.dictionary, number_cell(listing.pages, each.dictionary, "family", each.family),
                     signed_figure(each.effect), each.true_effect ? signed_figure(*each.true_effect) : "", each.name});
  }
  return without_empty_columns(table);
}

}  // namespace

bool dictionary_fits(double explained_variance) {
  return explained_variance >= least_explained_variance;
}

std::string signed_figure(double number) {
  return std::isnan(number) ? "" : fmt::format("{:+.3f}", number);
}

LinkedTable feature_table(const std::vector<NamedFeature>& features, const TermListing& listing) {
  LinkedTable table{{"dictionary", "feature", "effect", "true effect", "fires on", "promotes", "name"}};
  for (const NamedFeature& each : features | std::views::take(listing.rows)) {
    // A feature without a graph has no page.
    table.push_back({each.dictionary,
                     number_cell(each.family ? listing.pages : RunPages(), each.dictionary, "feature", each.feature),
                     signed_figure(each.effect), each.true_effect ? signed_figure(*each.true_effect) : "",
                     each.fires_on, each.promotes,
                     each.name || !each.fires_on.empty() ? shortened(name_cell(Json(each)), 48) : ""});
  }
  return without_empty_columns(table);
}

Document largest_terms_document(const LargestTerms& largest, const TermListing& listing) {
  Document document;
  document.heading("Features").linked_table(feature_table(largest.features, listing));
  if (!largest.families.empty()) document.heading("Families").linked_table(family_table(largest.families, listing));
  return document;
}

Facts setting_facts(const TermSetting& setting) {
  const Index left_out = setting.left_out.value_or(0);
  return {
      {"model", setting.model.name},
      {"task", setting.task.name + (setting.task.bos ? " with BOS" : "") +
                   (setting.task.swapped ? ", with its answers swapped" : "")},
      {"the first item's answers", setting.task.answers_as_read.value_or("")},
      {"ablation", setting.ablation.value_or("")},
      {"prompts",
       fmt::format("{} of the split {}{}", with_commas(setting.items), setting.split,
                   left_out > 0 ? fmt::format(", without {} that the search has seen", with_commas(left_out)) : "")}};
}

std::string unnamed_note(const std::set<std::string>& unfit, std::string_view where) {
  if (unfit.empty()) return "";
  return fmt::format(
      "These dictionaries explain under {:.0f}% of the variance {}, so their features are not named: {}.",
      100 * least_explained_variance, where, fmt::join(unfit, ", "));
}

}  // namespace mechgraph
