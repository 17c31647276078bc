#include "effects/results/overlap_result.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "effects/results/current_names.hpp"
#include "job/document/chart.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

constexpr const char* too_little_explained = "too-little-explained";

std::vector<std::string> overlap_row(const char* kind, const OverlapView& view, const WeightOverlap& overlap) {
  return {kind,
          view.ablation,
          view.within,
          percentage(overlap.mean),
          std::isnan(overlap.chance)
              ? "undefined"
              : fmt::format("{} ({} to {})", percentage(overlap.chance), percentage(overlap.chance_range.at(0)),
                            percentage(overlap.chance_range.at(1))),
          overlap.with_itself ? percentage(*overlap.with_itself) : ""};
}

std::string overlap_finding(const OverlapView& view) {
  if (view.verdict == too_little_explained) {
    return fmt::format(
        "the dictionaries explain too little to tell. Their explained variance is {}, and their errors take {} of the "
        "scores",
        figure(view.explained_variance, 2), percentage(view.error_share));
  }
  if (view.verdict == "undecided")
    return "the circuits or the random ones carry nothing, so there is nothing to compare";
  if (view.verdict == "as-by-chance")
    return "the circuits share features no more and no less than random circuits of their nodes do";
  return fmt::format("the circuits share {} features than random circuits of their nodes do",
                     view.verdict == "more-than-chance" ? "more" : "fewer");
}

/// A dot for each pair of circuits.
Chart pair_overlap_chart(const WeightOverlap& edges, const OverlapView& view) {
  const WeightOverlap& features = view.features;
  Series pairs{"pairs of circuits", Series::Mark::dots};
  for (std::size_t i = 0; i < std::min(edges.pairs.size(), features.pairs.size()); ++i)
    pairs.points.push_back({edges.pairs[i].overlap, features.pairs[i].overlap});
  const std::pair range(features.chance_range.at(0), features.chance_range.at(1));
  return {fmt::format("Under {} ablation, within the {}", view.ablation, view.within),
          {"overlap in edges", Axis::Scale::from_zero},
          {"overlap in features", Axis::Scale::from_zero},
          {pairs, {"by chance", Series::Mark::dots, {{edges.chance, features.chance, range}}, ink}}};
}

Document feature_overlap_document(const FeatureOverlapResult& result) {
  Table overlaps{{"overlap in", "ablation", "scored within", "circuits", "by chance", "with itself"},
                 overlap_row("edges", OverlapView(), result.edges),
                 overlap_row("nodes", OverlapView(), result.nodes)};
  Table fits{
      {"ablation", "scored within", "accuracy", "of random circuits", "in errors", "in biases", "explained variance"}};
  Table shared{{"ablation", "scored within", "dictionary", "feature", "shared", "fires on", "name"}};
  Document findings;
  Document charts;
  for (const OverlapView& view : result.views) {
    const bool is_alone = view.within == "circuit";
    fits.push_back({view.ablation, view.within, is_alone ? percentage(view.accuracy) : "",
                    is_alone ? percentage(view.random_accuracy) : "", percentage(view.error_share),
                    percentage(view.bias_share), figure(view.explained_variance, 2)});
    findings.text(fmt::format("Under {} ablation, within the {}: {}.", view.ablation,
                              is_alone ? "circuits" : "whole model", overlap_finding(view)));
    overlaps.push_back(overlap_row("features", view, view.features));
    if (view.families) overlaps.push_back(overlap_row("families", view, *view.families));
    charts.chart(view.ablation + "-" + view.within, pair_overlap_chart(result.edges, view));
    if (view.verdict == too_little_explained) continue;
    for (const SharedFeature& each : view.shared | std::views::take(3)) {
      shared.push_back({view.ablation, view.within, each.dictionary, std::to_string(each.feature),
                        percentage(each.share), each.fires_on, shortened(each.family, 80)});
    }
  }
  Document document;
  document.facts(setting_facts(result))
      .facts({{"circuits",
               fmt::format("{}, and {} random for each", result.files ? result.files->size() : 0, result.random)}})
      .table(overlaps)
      .append(charts)
      .table(fits);
  if (shared.size() > 1) document.table(shared);
  return document.append(findings);
}

}  // namespace

void SharedFeature::name_as(const FeatureNaming& naming) {
  fires_on = naming.fires_on;
  family = naming.family ? name_cell(Json(NamedFeature{naming})) : "";
}

std::string overlap_verdict(const OverlapView& view) {
  const WeightOverlap& features = view.features;
  if (std::isnan(features.mean)) return "undecided";
  if (!dictionary_fits(view.explained_variance) || view.error_share > most_error_share) return too_little_explained;
  if (std::isnan(features.chance)) return "undecided";
  if (features.mean > features.chance_range.at(1)) return "more-than-chance";
  return features.mean < features.chance_range.at(0) ? "less-than-chance" : "as-by-chance";
}

Document overlap_document(const Json& stored) {
  return feature_overlap_document(parse_result<FeatureOverlapResult>(stored, "features.json"));
}

Document overlap_document(const Json& stored, const Path& folder) {
  auto result = parse_result<FeatureOverlapResult>(stored, folder / "features.json");
  CurrentNames names(folder, result.dictionaries);
  for (OverlapView& view : result.views) {
    for (SharedFeature& each : view.shared) {
      if (each.fires_on.empty() && each.family.empty()) continue;
      if (const std::optional<FeatureNaming> now = names.of_feature(each.dictionary, each.feature)) each.name_as(*now);
    }
  }
  return feature_overlap_document(result);
}

}  // namespace mechgraph
