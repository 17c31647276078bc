#include "report/circuits/set_page.hpp"

#include "circuits/results/search_summary.hpp"
#include "report/circuits/drawing.hpp"
#include "report/circuits/set_charts.hpp"

namespace mechgraph {
namespace {

/// The settings on which all the records agree.
Facts settings_of(const std::vector<CircuitRecord>& records) {
  const auto agreed = [&](std::string (*value_in)(const CircuitRecord&)) {
    const std::string first = value_in(records.front());
    return std::ranges::count(records, first, value_in) == std::ssize(records) ? first : "";
  };
  return {
      {"Model", agreed([](const CircuitRecord& record) { return record.model ? record.model->name : ""; })},
      {"Task", agreed([](const CircuitRecord& record) { return record.task ? record.task->name : ""; })},
      {"Method", agreed([](const CircuitRecord& record) { return record.method.value_or(""); })},
      {"Ablation", agreed([](const CircuitRecord& record) { return record.ablation.value_or(""); })},
      {"Repulsion", records.back().option("repel") == "true" ? "each search keeps away from the earlier circuits" : ""},
      {"Split", records.back().split.value_or("")}};
}

std::vector<ScoreRow> score_rows(const std::vector<std::string>& names, const CircuitSet& set) {
  std::vector<ScoreRow> rows;
  rows.reserve(names.size());
  for (const CircuitRecord& record : set.records) {
    rows.push_back({names[rows.size()], record.ablation.value_or(""), set.circuits[rows.size()].size(), record.scores,
                    record.warning.value_or("")});
  }
  return rows;
}

/// The known heads that the circuits have, and their curves of sizes.
Document faithfulness_document(const std::vector<std::string>& names, const std::vector<CircuitRecord>& records) {
  std::vector<IoiHeadRecall> recalls;
  std::vector<SizedCircuit> sized;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::optional<CircuitScores>& scores = records[i].scores;
    if (scores && scores->ioi_heads) recalls.push_back(*scores->ioi_heads);
    if (scores && records[i].sizes)
      sized.push_back({fmt::format("{}, {}", names[i], records[i].method.value_or("")), *scores, records[i].sizes});
  }
  Document document = ioi_heads_document(recalls.size() == names.size() ? recalls : std::vector<IoiHeadRecall>());
  if (sized.empty()) return document;
  return document.chart("sizes", size_chart(sized))
      .text(
          "Each line takes more and more of a search's edges, in the order of its scores, on the first test prompts. "
          "`circuit study methods` draws it beside EAP-IG, ACDC and Edge Pruning.");
}

/// Writes each circuit, and the first two together.
void add_drawings(Report& report, Page& page, const std::vector<std::string>& names, const CircuitSet& set) {
  Json data;
  Circuit all(set.graph, false);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Circuit& circuit = set.circuits[i];
    const std::string stem = "figures/" + report.unique_slug(page.id() + "-" + names[i]);
    const NamedCircuit named{names[i], &circuit, set.scores[i]};
    const CircuitLayout layout(set.graph, circuit);
    report.files().write(stem + ".svg", layout.draw(names[i], {named}, false).svg);
    report.files().write(stem + ".qkv.svg", layout.draw(names[i], {named}, true).svg);
    report.files().write(stem + ".dot", as_dot(set.graph, named));
    const std::vector<Index> numbers = circuit.edges();
    std::vector<std::array<Index, 3>> edges(numbers.size());
    std::ranges::transform(numbers, edges.begin(), [&](Index edge) { return ends_of(set.graph, edge); });
    data["circuits"].push_back({{"name", names[i]}, {"stem", stem}, {"edges", edges}, {"layout", layout.to_json()}});
    for (const Index edge : named.scores.empty() ? std::vector<Index>() : numbers)
      data["circuits"].back()["scores"].push_back(named.scores[edge]);
    all = all | circuit;
  }
  if (names.size() > 1) {
    const CircuitLayout layout(set.graph, set.circuits[0] | set.circuits[1]);
    report.files().write(
        fmt::format("figures/{}.svg", report.unique_slug(page.id() + "-overlay")),
        layout.draw("Two circuits", {{names[0], &set.circuits.at(0)}, {names[1], &set.circuits.at(1)}}, false).svg);
  }
  data["layout"] = CircuitLayout(set.graph, all).to_json();
  report.files().write_data("circuits-" + page.id(), data);
  page.view("circuits", page.id());
}

}  // namespace

std::string add_set_page(Report& report, const std::string& name, const CircuitSet& set) {
  const std::vector<std::string> names = circuit_names(set.paths);
  const EdgeOverlapOfSet overlap = set.overlap();
  Page page(report, name, name == "circuits" ? "Circuits" : name);
  page.facts(settings_of(set.records)).append(scores_document(score_rows(names, set)));
  page.append(faithfulness_document(names, set.records));
  add_drawings(report, page, names, set);
  page.heading("Layers and heads")
      .chart("edges-into-heads", edges_per_layer_chart(names, overlap, &EdgesInto::attention, "Edges into heads"))
      .chart("edges-into-mlps", edges_per_layer_chart(names, overlap, &EdgesInto::mlp, "Edges into MLPs"))
      .chart("heads", head_frequencies(set.graph, set.circuits));
  if (names.size() > 1) {
    page.heading("Overlap")
        .chart("cumulative", cumulative_chart(overlap))
        .chart("pairwise-iou", pairwise_iou(names, overlap))
        .append(edge_overlap_document(names, overlap, true));
  }
  if (std::ranges::any_of(set.records, [](const CircuitRecord& record) { return record.curve.has_value(); })) {
    const auto [loss, edges] = training_charts(names, set.records);
    page.heading("Training").chart("training-loss", loss).chart("training-edges", edges);
  }
  page.finish();
  return page.route();
}

}  // namespace mechgraph
