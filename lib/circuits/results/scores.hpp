#pragma once

#include <array>

#include "base/typed_json.hpp"
#include "job/document/document.hpp"

// A circuit's scores. docs/files.md describes the keys.

namespace mechgraph {

/// A circuit does the task only if it is this near the full model's accuracy.
inline constexpr double accuracy_margin = 0.05;

inline double least_passing_accuracy(double full_accuracy) {
  return full_accuracy - accuracy_margin - 1e-9;
}

/// Wilson's 95% interval of an accuracy.
using AccuracyInterval = std::array<double, 2>;

/// A sheaf's scores under another ablation than zero, with the empty circuit's accuracy under that ablation.
struct ControlScores {
  Index items = 0;
  double accuracy = 0;
  AccuracyInterval interval{};
  double logit_diff = 0, logit_diff_share = 0, empty_accuracy = 0;
};
MECHGRAPH_JSON(ControlScores, items, accuracy, interval, logit_diff, logit_diff_share, empty_accuracy)

/// The scores that depend on a circuit's edges.
struct MaskScores {
  Index edges = 0;
  double density = 0, accuracy = 0;
  AccuracyInterval interval{};
  double kl = 0, logit_diff = 0, logit_diff_share = 0;
  Nullable<ControlScores> interchange;
  /// In place of `interchange`, for a task without corrupt prompts.
  std::optional<ControlScores> mean_ablation;
  /// The largest IoU with any circuit that the search avoided.
  std::optional<double> largest_iou;
};
MECHGRAPH_JSON(MaskScores, edges, density, accuracy, interval, kl, logit_diff, logit_diff_share, interchange,
               mean_ablation, largest_iou)

/// The heads of one class of Wang et al.'s IOI circuit that a circuit uses.
struct IoiHeadClass {
  std::string name;
  Index known = 0;
  std::vector<std::string> found;
};
// `name` has the key "class", which is a keyword of C++.
MECHGRAPH_JSON_AFTER(IoiHeadClass, json["class"] = value.name, json.at("class").get_to(value.name), known, found)

struct IoiHeadRecall {
  std::vector<IoiHeadClass> classes;
  double recall = 0, chance_recall = 0;
};
MECHGRAPH_JSON(IoiHeadRecall, classes, recall, chance_recall)

/// A circuit's scores, with those of the full model, the empty circuit and the best constant answer.
struct CircuitScores : MaskScores {
  Index items = 0;
  double complement_accuracy = 0, full_accuracy = 0, full_logit_diff = 0;
  double empty_accuracy = 0, empty_logit_diff = 0, empty_kl = 0, constant_accuracy = 0;
  std::optional<MaskScores> unpolished;
  /// Where a task keeps only the prompts that the full model gets right: its accuracy on all that were drawn.
  std::optional<double> unfiltered_accuracy;
  std::optional<IoiHeadRecall> ioi_heads;
  /// The logit difference on each item. Only `circuit evaluate` keeps them.
  std::optional<std::vector<float>> logit_diffs;
};
MECHGRAPH_JSON_DERIVED(CircuitScores, MaskScores, items, complement_accuracy, full_accuracy, full_logit_diff,
                       empty_accuracy, empty_logit_diff, empty_kl, constant_accuracy, unpolished, unfiltered_accuracy,
                       ioi_heads, logit_diffs)

/// One circuit in a table of scores.
struct ScoreRow {
  std::string name, ablation;
  Index edges = 0;
  /// Unset for a plain list of edges.
  std::optional<CircuitScores> scores;
  /// Why the circuit's search did not converge. Empty if it did.
  std::string warning;
};

/// A row for each circuit. The full model, the empty circuit and the best constant answer follow the circuits that
/// were scored on their prompts.
Document scores_document(const std::vector<ScoreRow>& rows);

/// A row for each class of heads, and a column for each circuit. One circuit has its heads named. Empty for none.
Document ioi_heads_document(const std::vector<IoiHeadRecall>& recalls);

/// A KL for a logarithmic axis, which has no place for 0.
inline double shown_kl(double kl) {
  return std::max(kl, 1e-6);
}

/// Such as "93.4% (89.3 to 96.0)".
std::string accuracy_cell(double accuracy, const AccuracyInterval& interval);
/// A sheaf's accuracy under the other ablation beside the empty circuit's, or a dash.
std::string control_cell(const std::optional<ControlScores>& control);

}  // namespace mechgraph
