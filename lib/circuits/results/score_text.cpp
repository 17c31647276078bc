#include "circuits/results/score_text.hpp"

#include "base/strings.hpp"
#include "io/table.hpp"

namespace mechgraph {

std::string describe_scores(const Json& scores) {
  std::string text = fmt::format("{} edges ({}), accuracy {} ({}) on {} prompts, KL {}, {} of the logit difference\n",
                                 with_commas(scores.at("edges")), percentage(scores.at("density")),
                                 percentage(scores.at("accuracy")), percent_range(scores.at("interval")),
                                 with_commas(scores.at("items")), figure(scores.at("kl"), 3), share_cell(scores));
  if (const Json other = scores.value("interchange", Json()); !other.is_null()) {
    text += fmt::format("  under interchange: accuracy {} ({}) on {} prompts, {} of the logit difference\n",
                        percentage(other.at("accuracy")), percent_range(other.at("interval")),
                        with_commas(other.at("items")), share_cell(other));
  }
  if (const Json before = scores.value("unpolished", Json()); !before.is_null()) {
    text += fmt::format("  before the polish: {} edges, accuracy {} ({})\n", with_commas(before.at("edges")),
                        percentage(before.at("accuracy")), percent_range(before.at("interval")));
  }
  text += fmt::format("  complement {}, full model {}, empty {}\n", percentage(scores.at("complement_accuracy")),
                      percentage(scores.at("full_accuracy")), percentage(scores.at("empty_accuracy")));
  if (!scores.contains("unfiltered_accuracy")) return text;
  return text +
         fmt::format("  only prompts that the full model gets right are kept; of all that were drawn, it gets {}\n",
                     percentage(scores["unfiltered_accuracy"]));
}

std::string share_cell(const Json& scores) {
  const Json share = scores.value("logit_diff_share", Json());
  return share.is_null() ? "-" : percentage(share);
}

std::string interchange_cell(const Json& scores) {
  const Json other = scores.value("interchange", Json());
  return other.is_null() ? "-" : percentage(other.at("accuracy"));
}

std::string unpolished_cell(const Json& scores) {
  const Json before = scores.value("unpolished", Json());
  if (before.is_null()) return "-";
  return fmt::format("{} edges, {}", with_commas(before.at("edges")), percentage(before.at("accuracy")));
}

std::string percent_range(const Json& interval) {
  return fmt::format("{:.1f} to {:.1f}", 100 * interval.at(0).get<double>(), 100 * interval.at(1).get<double>());
}

}  // namespace mechgraph
