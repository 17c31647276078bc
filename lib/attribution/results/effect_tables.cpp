#include "attribution/results/effect_tables.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "features/results/catalog.hpp"

namespace mechgraph {
namespace {

Table term_table(const Json& terms, Index most, const char* kind, const std::vector<std::string>& last_columns,
                 const std::function<std::vector<std::string>(const Json&)>& last_cells) {
  const bool is_verified = std::ranges::any_of(terms, [](const Json& term) { return term.contains("true_effect"); });
  Table table{{"dictionary", kind, "effect"}};
  if (is_verified) table.front().emplace_back("true effect");
  std::ranges::copy(last_columns, std::back_inserter(table.front()));
  for (Index i = 0; i < std::min(most, std::ssize(terms)); ++i) {
    const Json& term = terms.at(i);
    table.push_back({term.at("dictionary"), term.at(kind).dump(), signed_figure(term.at("effect"))});
    if (is_verified) table.back().push_back(signed_figure(term.value("true_effect", Json())));
    std::ranges::copy(last_cells(term), std::back_inserter(table.back()));
  }
  return table;
}

}  // namespace

std::string signed_figure(const Json& number) {
  return number.is_number() ? fmt::format("{:+.3f}", number.get<double>()) : "";
}

Table feature_table(const Json& features, Index most) {
  if (std::ranges::all_of(features, [](const Json& feature) { return feature.at("name").is_null(); }))
    return term_table(features, most, "feature", {},
                      [](const Json& /*feature*/) { return std::vector<std::string>(); });
  return term_table(features, most, "feature", {"fires on", "promotes", "family"}, [](const Json& feature) {
    return std::vector<std::string>{feature.at("fires_on"), feature.at("promotes"), shortened(name_cell(feature), 48)};
  });
}

Table family_table(const Json& families, Index most) {
  return term_table(families, most, "family", {"name"},
                    [](const Json& family) { return std::vector<std::string>{family.at("name")}; });
}

Table ablated_table(const Json& ablated) {
  Table table{{"ablated", "effect", "true: interchange", "mean", "zero"}};
  for (const Json& entry : ablated) {
    table.push_back({entry.at("name"), signed_figure(entry.at("effect"))});
    for (const char* ablation : {"interchange", "mean", "zero"})
      table.back().push_back(signed_figure(entry.at("true_effects").value(ablation, Json())));
  }
  return table;
}

Table curve_table(const Json& curve) {
  Table table{{"nodes", "faithfulness", "of features alone", "completeness"}};
  for (const Json& point : curve.at("points")) {
    table.push_back({with_commas(point.at("nodes")), figure(point.at("faithfulness"), 2),
                     figure(point.at("without_errors"), 2), figure(point.at("completeness"), 2)});
  }
  return table;
}

std::string describe_curve(const Json& curve) {
  return fmt::format(
      "On {} prompts of the split {}, under {} ablation from block {} on. The logit difference is {} in the model, and "
      "{} with every node ablated.",
      with_commas(curve.at("items")), curve.at("split").get<std::string>(), curve.at("ablation").get<std::string>(),
      curve.at("first_block").dump(), figure(curve.at("full"), 2), figure(curve.at("empty"), 2));
}

bool explains_enough(const Json& explained_variance, const Json& error_share) {
  return explained_variance.is_number() && explained_variance >= least_explained_variance && error_share <= 0.5;
}

std::string effects_caveat(const Json& summary) {
  std::vector<std::string> names;
  for (const Json& dictionary : summary.at("dictionaries")) {
    const Json& variance = dictionary.at("explained_variance");
    if (variance.is_number() && variance < least_explained_variance) names.push_back(dictionary.at("name"));
  }
  if (names.empty()) return "";
  return fmt::format(
      "These dictionaries explain under {:.0f}% of the variance on the prompts, so their features may mislead: {}.\n",
      100 * least_explained_variance, fmt::join(names, ", "));
}

std::string fit_caveat(const Json& summary) {
  std::vector<std::string> names;
  for (const Json& circuit : summary.at("circuits")) {
    if (!explains_enough(circuit.at("explained_variance"), circuit.at("shares").at("error")))
      names.push_back(circuit.at("name"));
  }
  if (names.empty()) return "";
  return fmt::format(
      "The dictionaries explain too little of {} for the features' names to be trusted there.{}\n",
      fmt::join(names, ", "),
      summary.at("within") == "circuit" ? " --within model shows what the same edges carry in the whole model." : "");
}

Table circuits_table(const Json& circuits) {
  Table table{{"circuit", "edges", "accuracy", "in features", "in errors", "in biases", "explained variance inside",
               "in the full model"}};
  for (const Json& circuit : circuits) {
    const Json& shares = circuit.at("shares");
    table.push_back({circuit.at("name"), with_commas(circuit.at("edges")), percentage(circuit.at("accuracy")),
                     percentage(shares.at("features")), percentage(shares.at("error")), percentage(shares.at("bias")),
                     figure(circuit.at("explained_variance"), 2), figure(circuit.at("full_explained_variance"), 2)});
  }
  return table;
}

}  // namespace mechgraph
