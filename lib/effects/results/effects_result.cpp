#include "effects/results/effects_result.hpp"

#include "base/strings.hpp"
#include "job/document/chart.hpp"

namespace mechgraph {
namespace {

Table ablated_table(const std::vector<SetEffect>& sets) {
  Table table{{"ablated", "effect", "true: interchange", "mean", "zero"}};
  for (const SetEffect& set : sets) {
    table.push_back({set.name, signed_figure(set.effect)});
    for (const char* ablation : {"interchange", "mean", "zero"})
      table.back().push_back(set.true_effects.contains(ablation) ? signed_figure(set.true_effects.at(ablation)) : "");
  }
  return table;
}

Chart node_curve_chart(const NodeCurve& curve) {
  Chart chart{"Faithfulness and completeness of the top nodes",
              {"nodes", Axis::Scale::logarithmic},
              {"share of what ablating all nodes removes"}};
  for (const auto& [name, share] : {std::pair{"only these nodes", &NodeCurvePoint::faithfulness},
                                    {"only features", &NodeCurvePoint::without_errors},
                                    {"without them", &NodeCurvePoint::completeness}}) {
    Series& series = chart.series.emplace_back(name);
    for (const NodeCurvePoint& point : curve.points)
      series.points.push_back({static_cast<double>(point.nodes), point.*share});
  }
  return chart;
}

Document node_curve_document(const NodeCurve& curve) {
  Document document;
  document.heading("How many nodes the task needs")
      .text(fmt::format("A node is a feature, or the error of one dictionary. On {} prompts of the split {}, the logit "
                        "difference is {} in the model, and {} under {} ablation of every node from block {} on.",
                        with_commas(curve.items), curve.split, figure(curve.full, 2), figure(curve.empty, 2),
                        curve.ablation, curve.first_block));
  if (!curve.has_sound_denominator()) {
    return document.text(fmt::format(
        "So these nodes carry under half of it, and there is no curve. Try {}dictionaries of more hooks, or another "
        "--curve.ablation.",
        curve.first_block > 0 ? "an earlier --curve.first-block, " : ""));
  }
  Table table{{"nodes", "faithfulness", "of features alone", "completeness"}};
  for (const NodeCurvePoint& point : curve.points) {
    table.push_back({with_commas(point.nodes), figure(point.faithfulness, 2), figure(point.without_errors, 2),
                     figure(point.completeness, 2)});
  }
  return document.chart("curve", node_curve_chart(curve)).table(table);
}

}  // namespace

Document effects_document(const EffectsResult& result, const TermListing& listing) {
  Document document;
  document.facts(setting_facts(result))
      .text(fmt::format("The good answer's logit is {} above the bad one's. An effect estimates how much of that is "
                        "lost when the feature is ablated, and the true effect measures it.",
                        figure(result.logit_difference, 2)))
      .text(unnamed_note(unfit_dictionaries(result.dictionaries), "on these prompts"))
      .append(largest_terms_document(result, listing));
  if (!result.ablated.empty()) document.heading("Ablated together").table(ablated_table(result.ablated));
  if (result.curve) document.append(node_curve_document(*result.curve));
  return document;
}

}  // namespace mechgraph
