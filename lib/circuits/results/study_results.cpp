#include "circuits/results/study_results.hpp"

#include "base/strings.hpp"
#include "circuits/results/uniqueness_result.hpp"
#include "job/document/chart.hpp"

namespace mechgraph {
namespace {

std::vector<SearchedSet> sets_in(const Json& result) {
  return result.get<StudySearches>().sets.value_or(std::vector<SearchedSet>());
}

/// The edges of a set's first two circuits into each layer.
Table layer_table(const EdgeOverlapOfSet& overlap) {
  Table table{{"edges into layer"}};
  for (const auto& [kind, counts] : {std::pair{"attention", &EdgesInto::attention}, {"mlp", &EdgesInto::mlp}}) {
    for (const auto& [name, circuit] :
         {std::pair{"A", &overlap.circuits.at(0)}, {"B", &overlap.circuits.at(1)}, {"shared", &overlap.shared}}) {
      std::vector<std::string>& row = table.emplace_back(1, fmt::format("{}, {}", kind, name));
      for (const Index count : circuit->edges_into.*counts) row.push_back(std::to_string(count));
    }
  }
  std::ranges::copy(numerals(std::ssize(table.back()) - 1), std::back_inserter(table.front()));
  return table;
}

Document expansion_document(const LinearityTests& tests) {
  Table table{{"random edges cut", "change", "error of the expansion", "same answer"}};
  Series change{"change"};
  Series error{"error"};
  for (const LinearExpansion& row : tests.expansion) {
    table.push_back({fmt::format("{} ({})", with_commas(row.cut), percentage(row.share)), figure(row.change),
                     figure(row.error), percentage(row.same_answer)});
    change.points.push_back({1.0 * row.cut, row.change});
    error.points.push_back({1.0 * row.cut, row.error});
  }
  return Document().table(table).chart("plot",
                                       Chart{fmt::format("The linear expansion under {} ablation", tests.ablation),
                                             {"random edges cut", Axis::Scale::logarithmic},
                                             {"logit difference, root mean square", Axis::Scale::logarithmic},
                                             {change, error}});
}

Table match_table(const std::vector<EffectMatch>& matches) {
  Table table{{"edges: A", "B", "A's effect", "gap: fitted", "held out", "in the model, when cut", "alone",
               "accuracy alone (predicted): A", "B"}};
  for (const EffectMatch& row : matches) {
    std::vector<std::string>& cells = table.emplace_back();
    for (const MatchedEdges& set : row.sets) cells.push_back(with_commas(set.edges));
    for (const double value : {row.effect, row.fitted_gap, row.linear_gap, row.gap_when_cut, row.gap_alone})
      cells.push_back(figure(value, 2));
    for (const MatchedEdges& set : row.sets)
      cells.push_back(fmt::format("{} ({})", percentage(set.accuracy), percentage(set.predicted_accuracy)));
  }
  return table;
}

}  // namespace

Document study_sets_document(const Json& result) {
  return searched_sets_document(sets_in(result));
}

Document pairs_study_document(const Json& result) {
  const std::vector<SearchedSet> sets = sets_in(result);
  Table table{{"set", "accuracy: A", "B", "edges: A", "B", "IoU", "by chance", "given the layers", "node IoU",
               "node density: A", "B"}};
  Document layers;
  for (const SearchedSet& set : sets) {
    if (set.overlap.pairs.empty() || set.circuits.size() < 2 || set.overlap.circuits.size() < 2)
      bad_input("the set {} of the study pairs has no pair", set.name);
    const EdgeOverlap& pair = set.overlap.pairs.front();
    const std::vector<CircuitSize>& sizes = set.overlap.circuits;
    table.push_back({set.name, percentage(set.circuits[0].accuracy), percentage(set.circuits[1].accuracy),
                     with_commas(sizes[0].edges), with_commas(sizes[1].edges), percentage(pair.iou),
                     percentage(pair.chance_iou), percentage(pair.layer_chance_iou), percentage(pair.node_iou_qkvo),
                     percentage(sizes[0].node_density_qkvo), percentage(sizes[1].node_density_qkvo)});
    layers.text(set.name).table(layer_table(set.overlap));
  }
  return Document().table(table).append(set_circuits_document(sets)).append(layers);
}

Document many_study_document(const Json& result) {
  const std::vector<SearchedSet> sets = sets_in(result);
  Table table{{"set", "first circuits", "intersection", "union", "IoU", "given the layers, by chance"}};
  Chart shrinking{"IoU of all circuits as they accumulate", {"circuits"}, {"IoU", Axis::Scale::logarithmic}};
  for (const SearchedSet& set : sets) {
    Series& series = shrinking.series.emplace_back(set.name);
    for (const EdgeOverlap& step : set.overlap.cumulative) {
      series.points.push_back({std::ssize(series.points) + 1.0, step.iou});
      if (series.points.size() == 1) continue;
      table.push_back({set.name, std::to_string(series.points.size()), with_commas(step.intersection),
                       with_commas(step.union_size), fine_percentage(step.iou),
                       fine_percentage(step.layer_chance_iou)});
    }
  }
  return searched_sets_document(sets).chart("plot", shrinking).table(table);
}

Document eap_names_study_document(const Json& result) {
  const std::vector<SearchedSet> sets = sets_in(result);
  Table table{{"set", "top edges", "mean accuracy", "mean IoU of a pair", "by chance", "given the layers"}};
  const Axis k{"k, the top edges", Axis::Scale::logarithmic};
  Chart accuracy{"Accuracy against k", k, {"mean accuracy", Axis::Scale::share}};
  Chart iou{"IoU against k", k, {"mean IoU of a pair", Axis::Scale::share}};
  Series chance{"by chance", Series::Mark::dashes, {}, ink};
  for (const SearchedSet& set : sets) {
    accuracy.series.emplace_back(set.name);
    iou.series.emplace_back(set.name);
    for (const TopEdgeOverlap& top : set.top_edges.value_or(std::vector<TopEdgeOverlap>())) {
      table.push_back({set.name, with_commas(top.edges), percentage(top.accuracy), percentage(top.iou),
                       percentage(top.chance_iou), percentage(top.layer_chance_iou)});
      accuracy.series.back().points.push_back({1.0 * top.edges, top.accuracy});
      iou.series.back().points.push_back({1.0 * top.edges, top.iou});
      if (iou.series.size() == 1) chance.points.push_back({1.0 * top.edges, top.chance_iou});
    }
  }
  iou.series.push_back(chance);
  return Document().chart("plot", accuracy).chart("plot", iou).table(table).append(searched_sets_document(sets));
}

Document core_study_document(const Json& result) {
  const auto study = result.get<CoreStudyResult>();
  Document document = study_sets_document(result).append(core_document(study));
  if (study.without_core)
    document.heading("Discovery with the core excluded").append(searched_sets_document(*study.without_core));
  return document;
}

Document linearity_study_document(const Json& result) {
  const auto study = result.get<LinearityResult>();
  Document document;
  for (const LinearityTests& tests : study.ablations) {
    document
        .text(fmt::format("Under {} ablation, on {} test prompts. Figures are root mean squares of the logit "
                          "difference, which is {} in the full model.",
                          tests.ablation, tests.items, figure(tests.margin, 2)))
        .append(expansion_document(tests))
        .text("Disjoint sets with the same summed effect")
        .table(match_table(tests.matches))
        .text(setting_line(tests));
  }
  return document;
}

Document methods_study_document(const Json& result) {
  const std::vector<SearchedSet> sets = sets_in(result);
  std::vector<SizedCircuit> sized;
  Table circuits{{"method", "seconds", "edges", "KL", "accuracy"}};
  Table curves{{"method", "top edges, cleaned: their KL"}};
  for (const SearchedSet& set : sets) {
    if (set.circuits.empty()) bad_input("the set {} of the study methods has no circuit", set.name);
    const FoundCircuit& found = set.circuits.front();
    sized.push_back({set.method, found, found.sizes});
    circuits.push_back({set.method, figure(found.seconds, 0), with_commas(found.edges), figure(found.kl),
                        accuracy_cell(found.accuracy, found.interval)});
    std::vector<std::string>& row = curves.emplace_back(1, set.method);
    for (const SizePoint& point : found.sizes.value_or(std::vector<SizePoint>()))
      row.push_back(fmt::format("{}: {}", with_commas(point.edges), figure(point.kl, 2)));
    curves.front().resize(std::max(curves.front().size(), row.size()));
  }
  Document document;
  document.table(circuits).chart("sizes", size_chart(sized)).table(curves);
  return sets.empty() ? document : document.text(setting_line(sets.front()));
}

Document uniqueness_study_document(const Json& result) {
  if (!result.contains("sheaves")) return faithful_uniqueness_document(result.get<FaithfulUniqueness>());
  const auto study = result.get<UniquenessResult>();
  Table table{{"sheaf", "edges", "accuracy", "under " + study.control_ablation}};
  for (const ControlledSheaf& sheaf : study.sheaves) {
    table.push_back(
        {sheaf.file, with_commas(sheaf.edges), percentage(sheaf.accuracy), percentage(sheaf.control_accuracy)});
  }
  if (study.control_empty_accuracy && !study.sheaves.empty()) {
    table.push_back({"empty circuit", "0", percentage(study.sheaves.front().empty_accuracy),
                     percentage(*study.control_empty_accuracy)});
  }
  Document document = searched_sets_document(study.sets).table(table);
  for (const std::string_view paragraph : split(study.text, '\n')) document.text(std::string(paragraph));
  return document;
}

}  // namespace mechgraph
