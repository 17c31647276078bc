#include "circuits/results/scores.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr std::array score_columns{"ablation",          "edges",
                                   "accuracy",          "KL",
                                   "logit difference",  "under interchange",
                                   "under mean",        "complement",
                                   "before the polish", "IOI heads (by chance)"};

/// Older files lack some figures, and the share of the logit difference may be undefined.
std::string known_percentage(double share) {
  return std::isnan(share) ? "" : percentage(share);
}

std::string control_accuracy(const std::optional<ControlScores>& control, double ControlScores::* member) {
  return control ? percentage((*control).*member) : "";
}

std::vector<std::string> circuit_cells(const ScoreRow& row, const std::string& ablation) {
  if (!row.scores) return {row.name, ablation, with_commas(row.edges)};
  const CircuitScores& scores = *row.scores;
  const std::optional<MaskScores>& before = scores.unpolished;
  const std::optional<IoiHeadRecall>& heads = scores.ioi_heads;
  return {row.name,
          ablation,
          fmt::format("{} ({})", with_commas(row.edges), percentage(scores.density)),
          accuracy_cell(scores.accuracy, scores.interval),
          figure(scores.kl, 3),
          known_percentage(scores.logit_diff_share),
          control_accuracy(scores.interchange, &ControlScores::accuracy),
          control_accuracy(scores.mean_ablation, &ControlScores::accuracy),
          percentage(scores.complement_accuracy),
          before ? fmt::format("{} edges, {}", with_commas(before->edges), percentage(before->accuracy)) : "",
          heads ? fmt::format("{} ({})", percentage(heads->recall), percentage(heads->chance_recall)) : ""};
}

Table baseline_rows(const ScoreRow& row, const std::string& ablation) {
  if (!row.scores) return {};
  const CircuitScores& scores = *row.scores;
  Table rows{
      {fmt::format("full model, {} prompts", with_commas(scores.items)), "", "", percentage(scores.full_accuracy)},
      {"empty circuit", ablation, "0", percentage(scores.empty_accuracy),
       std::isnan(scores.empty_kl) ? "" : figure(scores.empty_kl, 3), "",
       control_accuracy(scores.interchange, &ControlScores::empty_accuracy),
       control_accuracy(scores.mean_ablation, &ControlScores::empty_accuracy)}};
  if (!std::isnan(scores.constant_accuracy))
    rows.push_back({"best constant answer", "", "", percentage(scores.constant_accuracy)});
  return rows;
}

}  // namespace

Document scores_document(const std::vector<ScoreRow>& rows) {
  if (rows.empty()) return {};
  const Index sheaves = std::ranges::count(rows, "zero", &ScoreRow::ablation);
  const bool is_mixed = std::ranges::count(rows, rows.front().ablation, &ScoreRow::ablation) < std::ssize(rows);
  Table table{{sheaves == std::ssize(rows) ? "sheaf" : "circuit"}};
  table.front().insert(table.front().end(), score_columns.begin(), score_columns.end());
  Table baselines;
  for (const ScoreRow& row : rows) {
    const std::string ablation = is_mixed ? row.ablation : "";
    const Table own = baseline_rows(row, ablation);
    if (own != baselines) std::ranges::copy(std::exchange(baselines, own), std::back_inserter(table));
    table.push_back(circuit_cells(row, ablation));
  }
  std::ranges::copy(baselines, std::back_inserter(table));

  Document document;
  document.linked_table(without_empty_columns(with_room_for_links(table)));
  if (sheaves > 0) {
    document.text(
        "A sheaf is a mask under zero ablation. It shows how the model does the task only if it beats the empty "
        "circuit under another ablation too.");
  }
  if (const auto& scores = rows.front().scores; scores && scores->unfiltered_accuracy) {
    document.text(
        fmt::format("Only prompts that the full model gets right are kept. Of all that were drawn, it gets {}.",
                    percentage(scores->unfiltered_accuracy.value())));
  }
  for (const ScoreRow& row : rows) {
    if (!row.warning.empty()) document.warning(fmt::format("{} has not converged: {}", row.name, row.warning));
  }
  return document;
}

Document ioi_heads_document(const std::vector<IoiHeadRecall>& recalls) {
  if (recalls.empty()) return {};
  Table table{{"IOI's known heads"}};
  for (const IoiHeadClass& heads : recalls.front().classes)
    table.push_back({fmt::format("{}, of {}", heads.name, heads.known)});
  for (const char* name : {"recall", "by chance"}) table.push_back({name});
  for (const IoiHeadRecall& recall : recalls) {
    auto row = table.begin();
    row->push_back(fmt::format("circuit {}", row->size() - 1));
    for (const IoiHeadClass& heads : recall.classes) {
      const bool lists = recalls.size() == 1 && !heads.found.empty();
      (++row)->push_back(
          fmt::format("{}{}", heads.found.size(), lists ? fmt::format(": {}", fmt::join(heads.found, " ")) : ""));
    }
    for (const double share : {recall.recall, recall.chance_recall}) (++row)->push_back(percentage(share));
  }
  return Document().table(table);
}

std::string accuracy_cell(double accuracy, const AccuracyInterval& interval) {
  return fmt::format("{} ({:.1f} to {:.1f})", percentage(accuracy), 100 * interval[0], 100 * interval[1]);
}

std::string control_cell(const std::optional<ControlScores>& control) {
  if (!control) return "-";
  return fmt::format("{} (empty {})", percentage(control->accuracy), percentage(control->empty_accuracy));
}

}  // namespace mechgraph
