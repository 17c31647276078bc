#include "live/steering/steer_result.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "io/csv.hpp"

namespace mechgraph {
namespace {

/// How far a fluent text's figures may lie above those of the plain model.
constexpr double most_added_loss = 1.5;
constexpr double most_added_repeats = 0.2;

constexpr std::size_t shown_prompts = 3;
constexpr std::array text_figures{&TextFigures::loss, &TextFigures::repeats, &TextFigures::activation,
                                  &TextFigures::promoted};

std::string strength_cell(const Treatment& treatment) {
  return treatment.kind == "plain" ? "" : fmt::to_string(treatment.strength);
}

std::string describe_steered(const SteeredThing& thing) {
  return fmt::format(
      "{} {}{}{}{}", thing.kind, thing.member ? *thing.member + ":" : "", thing.number,
      thing.name ? ": " + *thing.name : "",
      thing.kind == "family" ? fmt::format(" ({} features)", with_commas(std::ssize(thing.features))) : "");
}

Table figure_table(const SteeringResult& result) {
  Table table{{"kind", result.clamps ? "set to" : "strength", "loss", "repeats", "fluent", "activation", "promoted"}};
  for (const TreatmentFigures& row : result.figures) {
    table.push_back({row.kind, strength_cell(row), figure(row.mean.loss, 2), percentage(row.mean.repeats),
                     row.is_fluent ? "yes" : "no", figure(row.mean.activation), percentage(row.mean.promoted)});
  }
  return table;
}

}  // namespace

void SteeringResult::add_figures(bool chooses) {
  std::vector<double> counts;
  for (const Continuation& each : continuations) {
    const auto is_its = [&](const Treatment& row) { return row == each; };
    const auto row = std::ranges::find_if(figures, is_its) - figures.begin();
    if (row == std::ssize(figures)) figures.push_back({each, {0, 0, 0, 0}});
    counts.resize(figures.size());
    counts[row] += 1;
    for (const auto member : text_figures) figures[row].mean.*member += each.*member;
  }
  for (std::size_t row = 0; row < figures.size(); ++row) {
    TextFigures& mean = figures[row].mean;
    for (const auto member : text_figures) mean.*member /= counts[row];
    const TextFigures& plain = figures.front().mean;
    figures[row].is_fluent =
        mean.loss <= plain.loss + most_added_loss && mean.repeats <= plain.repeats + most_added_repeats;
  }
  for (const TreatmentFigures& row : figures) {
    if (!chooses || row.kind != "steered") continue;
    if (!row.is_fluent) break;
    chosen_strength = row.strength;
  }
}

Document steering_document(const SteeringResult& result, bool has_tried) {
  Document document;
  for (const SteeredThing& thing : result.steered) document.lines(describe_steered(thing));
  std::optional<double> shown = result.chosen_strength;
  if (has_tried && !shown) shown = result.figures.at(1).strength;
  for (const SteeredPrompt& prompt : std::span(result.prompts).first(std::min(result.prompts.size(), shown_prompts))) {
    std::vector<std::string> lines;
    for (const Continuation& each : result.continuations) {
      if (each.prompt == prompt.row && (each.kind == "plain" || each.strength == shown.value_or(each.strength)))
        lines.push_back(fmt::format("{:<8}{:<6}{:?}", each.kind, strength_cell(each), each.text));
    }
    document.heading(fmt::format("{:?}", shortened(prompt.text, 200))).lines(fmt::to_string(fmt::join(lines, "\n")));
  }
  if (result.prompts.size() > shown_prompts)
    document.text(
        fmt::format("These are the first {} of {} prompts.", shown_prompts, with_commas(std::ssize(result.prompts))));
  if (result.figures.empty()) return document;
  document.heading("As the unsteered model reads the new text").table(figure_table(result));
  if (!has_tried) return document;
  return result.chosen_strength
             ? document.text(fmt::format("The texts above have strength {}, the strongest that stays fluent.", *shown))
             : document.warning(
                   "No strength stays fluent, so the texts above have the weakest. Try a lower --strength.");
}

std::string continuation_table(const SteeringResult& result) {
  std::string table =
      csv_row({"prompt", "kind", "strength", "sample", "text", "loss", "repeats", "activation", "promoted"});
  for (const Continuation& each : result.continuations) {
    std::vector<std::string> cells{std::to_string(each.prompt), each.kind, fmt::to_string(each.strength),
                                   std::to_string(each.sample), without_controls(each.text)};
    for (const auto member : text_figures)
      cells.push_back(std::isnan(each.*member) ? "" : fmt::format("{:.6g}", each.*member));
    table += csv_row(cells);
  }
  return table;
}

}  // namespace mechgraph
