#include "circuits/results/uniqueness_result.hpp"

#include <fmt/ranges.h>

#include "base/ragged.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// A circuit is as faithful as the first if its KL is higher by at most this share of the empty circuit's.
constexpr double kl_margin = 0.01;
/// A first circuit that leaves more of the empty circuit's KL is no yardstick.
constexpr double most_kl_left = 0.25;
/// The least overlap from which a circuit counts as unique, and the one up to which circuits count as unrelated.
constexpr double unique_overlap = 0.75;
constexpr double unrelated_overlap = 0.15;

/// Why the circuits do not bear a verdict. Empty if they do.
std::string doubt_about(const FaithfulUniqueness& study) {
  const FoundCircuit& first = study.first;
  if (const double baseline = first.validation ? first.validation->baseline_accuracy.value_or(0.5) : 0.5;
      first.interval[0] <= baseline) {
    return fmt::format(
        "The first circuit scores {}, which is not clearly above the {} of the empty circuit or a constant answer",
        percentage(first.accuracy), percentage(baseline));
  }
  if (first.kl > most_kl_left * first.empty_kl) {
    return fmt::format(
        "The first circuit leaves {} of the empty circuit's KL. Raise --anneal.balance or --anneal.steps",
        percentage(first.kl / first.empty_kl));
  }
  if (study.wrong_answers.works) {
    return "A circuit that gives the wrong answers is as near to the model, so on this task a small KL does not show "
           "that a circuit does the task as the model does";
  }
  if (std::ranges::none_of(study.seconds, &SecondCircuit::faithful))
    return "No second search found a faithful circuit. Raise --anneal.steps or --uniqueness.budgets";
  return "";
}

Chart overlap_chart(const FaithfulUniqueness& study) {
  Series seconds{"second circuits"};
  for (const SecondCircuit& second : study.seconds) seconds.points.push_back({second.overlap, shown_kl(second.kl)});
  std::ranges::sort(seconds.points, {}, &Series::Point::x);
  const auto level = [](const char* name, double kl, const char* color) {
    return Series{name, Series::Mark::dashes, {{0, kl}, {1, kl}}, color};
  };
  return {"The second circuit's KL against its overlap with the first",
          {"share of the first circuit's edges", Axis::Scale::share},
          {"KL from the model", Axis::Scale::logarithmic},
          {seconds, level("faithful below this", study.kl_bound, ink),
           level("the empty circuit", study.first.empty_kl, palette.back())}};
}

Table seconds_table(const FaithfulUniqueness& study) {
  const FoundCircuit& first = study.first;
  Table table{{"circuit", "edges", "shared with the first", "KL", "accuracy", "faithful"},
              {"the first", with_commas(first.edges), "", figure(first.kl), percentage(first.accuracy), ""}};
  for (const SecondCircuit& second : study.seconds) {
    table.push_back({fmt::format("sharing up to {:.0f}%", 100 * second.budget), with_commas(second.edges),
                     fmt::format("{} ({})", with_commas(second.shared), percentage(second.overlap)), figure(second.kl),
                     percentage(second.accuracy), second.faithful ? "yes" : "no"});
  }
  const WrongAnswers& wrong = study.wrong_answers;
  table.push_back({"for the wrong answers", with_commas(wrong.edges), "", figure(wrong.kl),
                   percentage(wrong.accuracy) + " on those", wrong.works ? "yes" : "no"});
  table.push_back({"empty circuit", "0", "", figure(first.empty_kl), percentage(first.empty_accuracy), ""});
  table.push_back({fmt::format("full model, {} prompts", with_commas(first.items)), "", "", "",
                   percentage(first.full_accuracy), ""});
  return table;
}

Document common_document(const CommonParts& common) {
  if (common.nodes.empty() && common.edges.empty())
    return Document().text("The faithful circuits have nothing in common.");
  Document document;
  document.text(
      fmt::format("All faithful circuits that were found have {} edges in common, and these {} heads and MLPs: {}.",
                  with_commas(std::ssize(common.edges)), common.nodes.size(),
                  fmt::join(column(common.nodes, &CommonPart::name), " ")));
  Table table{{"needed even by the whole model", "its KL without"}};
  for (const std::vector<CommonPart>* parts : {&common.nodes, &common.edges}) {
    for (const CommonPart& part : *parts) {
      if (part.needed) table.push_back({part.name, figure(part.kl_without.value_or(NAN))});
    }
  }
  return table.size() > 1 ? document.table(table)
                          : document.text("The whole model stays faithful without any one of them.");
}

}  // namespace

void judge_uniqueness(FaithfulUniqueness& study) {
  const FoundCircuit& first = study.first;
  study.kl_bound = first.kl + kl_margin * first.empty_kl;
  study.forced = 1;
  for (SecondCircuit& second : study.seconds) {
    second.faithful = second.kl <= study.kl_bound && second.accuracy >= least_passing_accuracy(first.accuracy);
    if (second.faithful) study.forced = std::min(study.forced, second.overlap);
  }
  study.wrong_answers.works = study.wrong_answers.kl <= study.kl_bound && study.wrong_answers.accuracy > 0.5;
  if (const std::string doubt = doubt_about(study); !doubt.empty()) {
    study.verdict = "undecided";
    study.text = fmt::format("Verdict: undecided. {}.", doubt);
    return;
  }
  std::optional<double> too_few;
  for (const SecondCircuit& second : study.seconds) {
    if (second.overlap < study.forced) too_few = std::max(too_few.value_or(0), second.overlap);
  }
  const auto conclude = [&](const char* verdict, const char* finding) {
    study.verdict = verdict;
    study.text = fmt::format("Verdict: {}. A second faithful circuit keeps {} of the first one's edges.", finding,
                             percentage(study.forced));
    if (too_few)
      study.text +=
          fmt::format(" None was found that keeps {}, though a longer search might find one.", percentage(*too_few));
  };
  if (study.forced >= unique_overlap) {
    conclude("unique", "the circuit is unique");
  } else if (study.forced <= unrelated_overlap) {
    conclude("many", "unrelated circuits do the task as the model does");
  } else {
    conclude("shared-core", "faithful circuits differ, but share a core");
  }
}

Document faithful_uniqueness_document(const FaithfulUniqueness& study) {
  Document document;
  document.table(seconds_table(study))
      .text(fmt::format(
          "A circuit counts as faithful up to a KL of {}: the first circuit's, and 1% of the empty circuit's.",
          figure(study.kl_bound)))
      .chart("overlap", overlap_chart(study));
  if (study.verdict != "undecided") document.append(common_document(study.common));
  document.text(study.text);
  return study.sets.empty() ? document : document.text(setting_line(study.sets.front()));
}

}  // namespace mechgraph
