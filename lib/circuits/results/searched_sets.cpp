#include "circuits/results/searched_sets.hpp"

#include "base/arithmetic.hpp"
#include "base/strings.hpp"
#include "circuits/results/circuit_set.hpp"
#include "job/document/chart.hpp"

namespace mechgraph {

MeanAndRange MeanAndRange::of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {NAN, NAN, NAN};
  return {mean_of(values), std::ranges::min(values), std::ranges::max(values)};
}

SearchedSet SearchedSet::of(const std::vector<Path>& files, const Path& folder, std::string name, std::string variant) {
  const CircuitSet found = read_circuits(files);
  SearchedSet set;
  for (const Path& file : files) set.circuits.push_back(FoundCircuit::of(CircuitFile(file), folder));
  for (FoundCircuit& circuit : set.circuits) circuit.polish.reset();
  const CircuitRecord& last = found.records.back();
  static_cast<CircuitSetting&>(set) = {last.model.value(), last.task.value(), last.ablation.value_or(""), "test"};
  set.name = std::move(name);
  set.variant = std::move(variant);
  set.method = last.method.value_or("");
  set.options = last.options.value_or(RecordedOptions());
  set.overlap = describe_overlap(found.graph, found.circuits);
  set.edges = MeanAndRange::of(set.circuits, &FoundCircuit::edges);
  set.density = MeanAndRange::of(set.circuits, &FoundCircuit::density);
  set.accuracy = MeanAndRange::of(set.circuits, &FoundCircuit::accuracy);
  set.complement_accuracy = MeanAndRange::of(set.circuits, &FoundCircuit::complement_accuracy);
  set.pair_iou = MeanAndRange::of(set.overlap.pairs, &EdgeOverlap::iou);
  return set;
}

std::vector<SearchedSet> StudySearches::all() const {
  std::vector<SearchedSet> joined = sets.value_or(std::vector<SearchedSet>());
  if (without_core) joined.insert(joined.end(), without_core->begin(), without_core->end());
  return joined;
}

bool StudySearches::are_in(const Path& folder) const {
  const auto is_there = [&](const FoundCircuit& listed) {
    if (!std::filesystem::exists(folder / listed.file)) return false;
    const FoundCircuit found = FoundCircuit::of(CircuitFile(folder / listed.file), folder);
    return found.seconds == listed.seconds && std::abs(found.kl - listed.kl) <= 1e-3 * (1 + listed.kl);
  };
  return std::ranges::all_of(all(),
                             [&](const SearchedSet& set) { return std::ranges::all_of(set.circuits, is_there); });
}

Document set_circuits_document(const std::vector<SearchedSet>& sets) {
  std::vector<ScoreRow> rows;
  Chart sizes{"Accuracy and size of each circuit", {"edges", Axis::Scale::from_zero}, {"accuracy", Axis::Scale::share}};
  for (const SearchedSet& set : sets) {
    Series& series = sizes.series.emplace_back(set.name, Series::Mark::dots);
    for (const FoundCircuit& circuit : set.circuits) {
      rows.push_back(circuit.row(fmt::format("{}, seed {}", set.name, circuit.seed), set.ablation));
      series.points.push_back({1.0 * circuit.edges, circuit.accuracy});
    }
  }
  return scores_document(rows).chart("plot", sizes);
}

Document searched_sets_document(const std::vector<SearchedSet>& sets) {
  Table overlaps{
      {"set", "circuits", "intersection", "union", "IoU", "by chance", "given the layers", "of a pair: mean", "least"}};
  Table qualities{{"set", "edges: mean", "most", "density", "accuracy: mean", "worst", "complement"}};
  for (const SearchedSet& set : sets) {
    if (set.circuits.size() < 2) continue;
    const EdgeOverlap& all = set.overlap;
    overlaps.push_back({set.name, std::to_string(set.circuits.size()), with_commas(all.intersection),
                        with_commas(all.union_size), fine_percentage(all.iou), fine_percentage(all.chance_iou),
                        fine_percentage(all.layer_chance_iou), percentage(set.pair_iou.mean),
                        percentage(set.pair_iou.min)});
    qualities.push_back({set.name, figure(set.edges.mean, 1), figure(set.edges.max, 0),
                         fine_percentage(set.density.mean), percentage(set.accuracy.mean), percentage(set.accuracy.min),
                         percentage(set.complement_accuracy.mean)});
  }
  Document document;
  if (overlaps.size() > 1) document.table(overlaps).table(qualities);
  return document.append(set_circuits_document(sets));
}

std::string fine_percentage(double share) {
  return std::isnan(share) ? "undefined" : fmt::format("{:.2f}%", 100 * share);
}

}  // namespace mechgraph
