#include "effects/results/current_names.hpp"
#include "effects/results/effects_result.hpp"
#include "job/migrate/results.hpp"
#include "report/attribution/attribution_report.hpp"
#include "report/attribution/term_blocks.hpp"

namespace mechgraph {
namespace {

/// A row for each dictionary, which leads to a page of its own.
LinkedTable dictionary_rows(Report& report, const EffectsResult& result, const TermListing& listing) {
  LinkedTable rows{{"dictionary", "effect of its features", "of its error", "explained variance",
                    "its top feature fires on", "promotes"}};
  for (const DictionaryEffects& dictionary : result.dictionaries) {
    Page page(report, "dictionary-" + dictionary.name, dictionary.name);
    page.append(largest_terms_document(dictionary, listing));
    page.finish();
    const NamedFeature top = dictionary.features.empty() ? NamedFeature() : dictionary.features.front();
    rows.push_back({Cell(dictionary.name, "#/" + page.route()), signed_figure(dictionary.feature_effect),
                    signed_figure(dictionary.error_effect), figure(dictionary.explained_variance, 2), top.fires_on,
                    top.promotes});
  }
  return rows;
}

}  // namespace

Path write_effects_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  auto result = read_result<EffectsResult>(folder.summary());
  CurrentNames names(folder.root, {result.dictionaries.begin(), result.dictionaries.end()});
  const std::set<std::string> unfit = unfit_dictionaries(result.dictionaries);
  names.renew(result, unfit);
  for (DictionaryEffects& dictionary : result.dictionaries) names.renew(dictionary, unfit);

  Report report(out, place);
  const TermListing listing{.pages = run_pages(report, names.runs())};
  Page page(report, "effects", "The features of a task");
  page.warning(names.dropped_note("circuit features")).append(effects_document(result, listing));
  page.finish();
  report.link("Features", page.route());

  Page layers(report, "dictionaries", "Dictionaries");
  layers.linked_table(dictionary_rows(report, result, listing));
  layers.finish();
  report.link("Dictionaries", layers.route());
  return report.finish();
}

}  // namespace mechgraph
