#include "circuits/results/search_summary.hpp"

#include "base/ragged.hpp"

namespace mechgraph {

FoundCircuit FoundCircuit::of(const CircuitFile& circuit, const Path& folder) {
  const CircuitRecord& record = circuit.record();
  if (!record.scores || !record.model || !record.task)
    bad_input("{} is not as mechgraph wrote it: it lacks its scores, model or task", circuit.path().string());
  return {record.scores.value(),
          circuit.path().lexically_relative(folder),
          record.seed.value_or(0),
          record.converged == true,
          record.warning,
          record.seconds.value_or(0),
          record.validation,
          record.polish,
          record.sizes};
}

ScoreRow FoundCircuit::row(const std::string& name, const std::string& ablation) const {
  return {name, ablation, edges, static_cast<const CircuitScores&>(*this),
          converged ? "" : warning.value_or("its file says why")};
}

Chart size_chart(const std::vector<SizedCircuit>& circuits) {
  Chart chart{"KL against edges", {"edges", Axis::Scale::logarithmic}, {"KL from the model", Axis::Scale::logarithmic}};
  Series chosen{"the circuit that it gave", Series::Mark::dots, {}, ink};
  for (const auto& [name, scores, sizes] : circuits) {
    if (!sizes) continue;
    Series& series = chart.series.emplace_back(name);
    for (const SizePoint& point : *sizes) series.points.push_back({1.0 * point.edges, shown_kl(point.kl)});
    chosen.points.push_back({1.0 * scores.edges, shown_kl(scores.kl)});
  }
  chart.series.push_back(chosen);
  return chart;
}

Document search_document(const SearchSummary& summary) {
  std::vector<ScoreRow> rows;
  std::vector<IoiHeadRecall> recalls;
  rows.reserve(summary.circuits.size());
  for (const FoundCircuit& circuit : summary.circuits) {
    rows.push_back(circuit.row(circuit.file, summary.ablation));
    if (circuit.ioi_heads) recalls.push_back(*circuit.ioi_heads);
  }
  return scores_document(rows)
      .append(ioi_heads_document(recalls))
      .text(setting_line(summary))
      .append(edge_overlap_document(column(rows, &ScoreRow::name), summary.overlap, false));
}

}  // namespace mechgraph
