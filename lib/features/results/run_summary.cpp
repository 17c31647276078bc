#include "features/results/run_summary.hpp"

#include <fmt/ranges.h>

#include "base/shown_path.hpp"
#include "base/strings.hpp"
#include "engine/codes/codes.hpp"
#include "features/kernels/kernels.hpp"

namespace mechgraph {

void to_json(Json& json, const RunSummary& summary) {
  json = static_cast<const ActivationSummary&>(summary);
  if (!summary.kernels.empty()) json.update(static_cast<const AnalysisSummary&>(summary));
}

void from_json(const Json& json, RunSummary& summary) {
  summary = {json.get<ActivationSummary>(), json.contains("kernels") ? json.get<AnalysisSummary>() : AnalysisSummary()};
  // Throws if a kernel has no entry.
  for (const std::string& kernel : summary.kernels) std::ignore = json.at("maps").at(kernel);
}

std::string ActivationSummary::health_caveat() const {
  if (health && !health->passed) {
    return "The dictionary FAILED the health check, and the run went on under --sae.check false. It is most likely fed "
           "wrongly.";
  }
  if (!(explained_variance < least_explained_variance)) return "";
  if (!health) {
    return "The dictionary explains so little that it is most likely fed wrongly. Check its model, hook and scale with "
           "`mechgraph inspect`.";
  }
  return "The dictionary passed the health check, but explains little of this text. It is weak, or the text is unlike "
         "its own.";
}

std::string ActivationSummary::reading_caveat() const {
  std::vector<std::string> clauses;
  if (const std::optional<std::string> overrides = health.value_or(Health()).overrides) clauses.push_back(*overrides);
  if (masked_tokens > 0)
    clauses.push_back("masked tokens, at which no feature was read: " + with_commas(masked_tokens));
  if (outlier_tokens > 0)
    clauses.push_back("tokens far above the median norm, left out of the explained variance: " +
                      with_commas(outlier_tokens));
  return fmt::to_string(fmt::join(clauses, "; "));
}

std::string MotifSummary::in_words() const {
  return fmt::format("{} of the {} features that fire have one; mean held-out correlation {}", with_commas(explained),
                     with_commas(active), figure(mean_score, 2));
}

Document run_document(const RunSummary& summary) {
  const RunInputs& inputs = summary.inputs;
  Document document;
  document.facts(
      {{"dictionary",
        inputs.are_known() ? shown_description(inputs.dictionary.name) : "unknown: activations made elsewhere"},
       {"text", fmt::format("{} tokens in {} documents", with_commas(summary.tokens), with_commas(summary.documents))},
       {"fit", fmt::format("{} features fire on a token (L0), with explained variance {}", figure(summary.l0, 1),
                           figure(summary.explained_variance))},
       {"", summary.reading_caveat()},
       {"health", summary.health_caveat()}});
  if (summary.kernels.empty()) return document;
  document.facts({{"mapped", fmt::format("{} of the {} features, in {} families", with_commas(summary.features),
                                         with_commas(summary.d_sae),
                                         with_commas(summary.maps.at(main_kernel(summary.kernels)).families))},
                  {"motifs", summary.motifs ? summary.motifs->in_words() : ""}});
  if (summary.largest_families.empty()) return document;
  Table families{{"family", "features", "stability", "name's score", "name"}};
  for (const auto& [family, name, size, stability, motif] : summary.largest_families) {
    families.push_back({std::to_string(family), with_commas(size), figure(stability, 2),
                        motif && motif->is_in(name) ? figure(double{motif->name_score}, 2) : "", shortened(name, 64)});
  }
  return document.heading("The largest families").table(families);
}

Document purity_document(const RunSummary& summary) {
  Table table{{"kernel", "clusters", "purity", "floor"}};
  for (const std::string& kernel : summary.kernels) {
    const MapSummary& map = summary.maps.at(kernel);
    table.push_back({kernel, std::to_string(map.clusters.size()), figure(map.purity), figure(map.floor)});
  }
  return Document().heading("The paper's clusters").table(table);
}

Document members_document(const std::vector<Cell>& names, const std::vector<RunSummary>& summaries) {
  const bool has_maps = std::ranges::none_of(summaries, [](const RunSummary& run) { return run.kernels.empty(); });
  LinkedTable table{{"dictionary", "tokens", "L0", "explained variance"}};
  if (has_maps) table.front().insert(table.front().end(), {"features", "families"});
  Document caveats;
  std::map<std::string, std::vector<std::string>> unhealthy;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const RunSummary& run = summaries[i];
    table.push_back({names[i], with_commas(run.tokens), figure(run.l0, 1), figure(run.explained_variance)});
    if (has_maps)
      table.back().insert(table.back().end(),
                          {with_commas(run.features), with_commas(run.maps.at(main_kernel(run.kernels)).families)});
    if (const std::string caveat = run.reading_caveat(); !caveat.empty()) caveats.text(names[i].text + ": " + caveat);
    if (const std::string caveat = run.health_caveat(); !caveat.empty()) unhealthy[caveat].push_back(names[i].text);
  }
  for (const auto& [caveat, whose] : unhealthy) caveats.warning(fmt::format("{}: {}", fmt::join(whose, ", "), caveat));
  return Document().linked_table(table).append(caveats);
}

}  // namespace mechgraph
