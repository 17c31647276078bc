#include "circuits/studies/sheaf_verdict.hpp"

#include "circuits/analysis/assessment.hpp"

namespace mechgraph {
namespace {

/// At this uniqueness or more, the circuits count as one.
constexpr double same_circuit = 0.5;

UniquenessVerdict with_verdict(UniquenessVerdict figures, const std::string& verdict, const std::string& text) {
  figures.verdict = verdict;
  figures.text = text;
  return figures;
}

}  // namespace

UniquenessVerdict judge(const Evidence& evidence) {
  const double full = evidence.full_accuracy;
  // The empty model gives a constant answer. Its opposite is one too.
  const double blind =
      std::fmax(std::max(evidence.empty_accuracy, 1 - evidence.empty_accuracy), evidence.constant_accuracy);
  const auto works = [&](double accuracy) { return accuracy >= least_passing_accuracy(full) && accuracy > blind; };
  Index working = 0;
  Index robust = 0;
  for (const Evidence::Sheaf& sheaf : evidence.sheaves) {
    working += works(sheaf.accuracy) ? 1 : 0;
    const bool holds = works(sheaf.control_accuracy) && sheaf.control_accuracy > evidence.control_empty_accuracy;
    robust += works(sheaf.accuracy) && holds ? 1 : 0;
  }
  const Evidence::Pair* farthest = nullptr;
  for (const Evidence::Pair& pair : evidence.pairs) {
    if (!works(evidence.sheaves[pair.a].accuracy) || !works(evidence.sheaves[pair.b].accuracy)) continue;
    if (farthest == nullptr || pair.iou < farthest->iou) farthest = &pair;
  }
  const bool builds_anything = works(evidence.swapped_accuracy);
  UniquenessVerdict figures{.working = working,
                            .robust = robust,
                            .swapped_accuracy = evidence.swapped_accuracy,
                            .swapped_works = builds_anything};

  if (confidence_interval(full, evidence.items)[0] <= blind) {
    return with_verdict(figures, "task-not-done",
                        fmt::format("The model scores {} on {} test prompts, which is not clearly above a constant "
                                    "answer's {}. Its circuits for this task mean little.",
                                    percentage(full), evidence.items, percentage(blind)));
  }
  std::string text = fmt::format("{} of {} sheaves are within 5 points of the full model's {}. ", working,
                                 evidence.sheaves.size(), percentage(full));
  if (farthest == nullptr) {
    return with_verdict(figures, "undecided", text + "It takes two to compare: raise --discogp.steps or --runs.");
  }
  const double uniqueness =
      farthest->chance_iou < 1 ? std::max((farthest->iou - farthest->chance_iou) / (1 - farthest->chance_iou), 0.0) : 1;
  figures.uniqueness = uniqueness;
  text += fmt::format(
      "The least alike overlap by {}, where chance gives {}: a uniqueness of {:.2f}. {} of them still work under {} "
      "ablation. A search for the wrong answers gives those {} of the time.\n\n",
      percentage(farthest->iou), percentage(farthest->chance_iou), uniqueness, robust, evidence.control_ablation,
      percentage(evidence.swapped_accuracy));

  const bool is_unique = uniqueness >= same_circuit;
  text += is_unique ? "Verdict: the searches keep finding one circuit" : "Verdict: the circuit is not unique";
  if (builds_anything) {
    text +=
        ". But a mask can as well build what the model does not do, so these sheaves do not show how it does the task.";
  } else if (robust < 2) {
    text += ". But the sheaves depend on zero ablation, so they may not be how the intact model does the task.";
  } else {
    return with_verdict(figures, is_unique ? "unique" : "many", text + ", and both controls bear that out.");
  }
  return with_verdict(figures, is_unique ? "unique-mask" : "many-masks", text);
}

}  // namespace mechgraph
