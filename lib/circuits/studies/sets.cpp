#include "circuits/studies/sets.hpp"

#include <numeric>

#include "base/strings.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/results/circuit_set.hpp"
#include "circuits/results/overlap.hpp"
#include "circuits/results/score_text.hpp"
#include "io/json_parser.hpp"
#include "io/table.hpp"

namespace mechgraph {
namespace {

Json describe_set(const PlannedSearch& search) {
  const std::vector<Path> files = search.files();
  const CircuitSet found = read_circuits(files);
  Json set{{"name", search.folder.filename()},
           {"variant", search.variant},
           {"overlap", describe_overlap(found.graph, found.circuits)}};
  for (const Path& path : files) {
    const CircuitFile file(path);
    const JsonFields record = file.record();
    for (const char* key : {"model", "task", "ablation", "method", "options"}) set[key] = record.at(key);
    Json entry = record.at("scores");
    for (const char* key : {"seed", "converged", "seconds", "validation"})
      entry[key] = record.json().value(key, Json());
    entry["file"] = path.lexically_relative(search.folder.parent_path().parent_path());
    set["split"] = "test";
    set["circuits"].push_back(entry);
  }
  for (const char* key : {"edges", "density", "accuracy", "complement_accuracy"})
    set[key] = spread_of(set["circuits"], key);
  set["pair_iou"] = spread_of(set["overlap"]["pairs"], "iou");
  return set;
}

/// With the decimals that the intersection of many needs.
std::string fine_percentage(const Json& share) {
  return share.is_number() ? fmt::format("{:.2f}%", 100 * share.get<double>()) : "undefined";
}

std::string circuit_table(const Json& sets) {
  Table table{{"set", "ablation", "seed", "edges", "accuracy", "95% interval", "of the logit difference",
               "under interchange", "complement", "full model", "empty", "test prompts", "converged",
               "before the polish", "IOI heads (by chance)"}};
  bool has_heads = false;
  for (const Json& set : sets) {
    for (const Json& row : set["circuits"]) {
      table.push_back({set["name"], set["ablation"], row["seed"].dump(), with_commas(row["edges"]),
                       percentage(row["accuracy"]), percent_range(row["interval"]), share_cell(row),
                       interchange_cell(row), percentage(row["complement_accuracy"]), percentage(row["full_accuracy"]),
                       percentage(row["empty_accuracy"]), with_commas(row["items"]),
                       row["converged"] == true ? "yes" : "no", unpolished_cell(row)});
      if (!row.contains("ioi_heads")) continue;
      has_heads = true;
      table.back().push_back(fmt::format("{} ({})", percentage(row["ioi_heads"]["recall"]),
                                         percentage(row["ioi_heads"]["chance_recall"])));
    }
  }
  if (!has_heads) table.front().pop_back();
  return format_table(table);
}

std::string layer_table(const Json& set) {
  const Json& overlap = set["overlap"];
  Table table{{"edges into layer"}};
  for (const char* kind : {"attention", "mlp"}) {
    for (const auto& [name, circuit] :
         {std::pair{"A", overlap["circuits"][0]}, {"B", overlap["circuits"][1]}, {"shared", overlap["shared"]}}) {
      std::vector<std::string>& row = table.emplace_back(1, fmt::format("{}, {}", kind, name));
      for (const Json& count : circuit["edges_into"][kind]) row.push_back(count.dump());
    }
  }
  while (table.front().size() < table.back().size()) table.front().push_back(std::to_string(table.front().size() - 1));
  return fmt::format("{}\n\n{}\n", set["name"].get<std::string>(), format_table(table));
}

}  // namespace

Json spread_of(const Json& rows, const char* key) {
  std::vector<double> values;
  for (const Json& row : rows) {
    if (row.at(key).is_number()) values.push_back(row.at(key));
  }
  if (values.empty()) return {{"mean", nullptr}, {"min", nullptr}, {"max", nullptr}};
  return {{"mean", std::accumulate(values.begin(), values.end(), 0.0) / std::ssize(values)},
          {"min", std::ranges::min(values)},
          {"max", std::ranges::max(values)}};
}

Json describe_sets(const std::vector<SearchGroup>& groups) {
  Json sets = Json::array();
  for (const SearchGroup& group : groups) {
    for (const PlannedSearch& search : group) sets.push_back(describe_set(search));
  }
  return sets;
}

std::string set_tables(const Json& sets) {
  Table overlaps{
      {"set", "circuits", "intersection", "union", "IoU", "by chance", "given the layers", "of a pair: mean", "least"}};
  Table qualities{{"set", "edges: mean", "most", "density", "accuracy: mean", "worst", "complement"}};
  for (const Json& set : sets) {
    if (set["circuits"].size() < 2) continue;
    const Json& overlap = set["overlap"];
    overlaps.push_back({set["name"], std::to_string(set["circuits"].size()), with_commas(overlap["intersection"]),
                        with_commas(overlap["union"]), fine_percentage(overlap["iou"]),
                        fine_percentage(overlap["chance_iou"]), fine_percentage(overlap["layer_chance_iou"]),
                        percentage(set["pair_iou"]["mean"]), percentage(set["pair_iou"]["min"])});
    qualities.push_back({set["name"], figure(set["edges"]["mean"], 1), figure(set["edges"]["max"], 0),
                         fine_percentage(set["density"]["mean"]), percentage(set["accuracy"]["mean"]),
                         percentage(set["accuracy"]["min"]), percentage(set["complement_accuracy"]["mean"])});
  }
  return (overlaps.size() > 1 ? format_table(overlaps) + "\n" + format_table(qualities) + "\n" : "") +
         circuit_table(sets) + "\n";
}

std::string pair_tables(const Json& sets) {
  Table table{{"set", "accuracy: A", "B", "edges: A", "B", "IoU", "by chance", "given the layers", "node IoU",
               "node density: A", "B"}};
  std::string layers;
  for (const Json& set : sets) {
    const Json& pair = set["overlap"]["pairs"][0];
    const Json& scores = set["circuits"];
    const Json& shapes = set["overlap"]["circuits"];
    table.push_back({set["name"], percentage(scores[0]["accuracy"]), percentage(scores[1]["accuracy"]),
                     with_commas(scores[0]["edges"]), with_commas(scores[1]["edges"]), percentage(pair["iou"]),
                     percentage(pair["chance_iou"]), percentage(pair["layer_chance_iou"]),
                     percentage(pair["node_iou_qkvo"]), percentage(shapes[0]["node_density_qkvo"]),
                     percentage(shapes[1]["node_density_qkvo"])});
    layers += layer_table(set);
  }
  return format_table(table) + "\n" + circuit_table(sets) + "\n" + layers;
}

std::string cumulative_table(const Json& sets) {
  Table table{{"set", "first circuits", "intersection", "union", "IoU", "given the layers, by chance"}};
  for (const Json& set : sets) {
    const Json& steps = set["overlap"]["cumulative"];
    for (std::size_t i = 1; i < steps.size(); ++i) {
      table.push_back({set["name"], std::to_string(i + 1), with_commas(steps[i]["intersection"]),
                       with_commas(steps[i]["union"]), fine_percentage(steps[i]["iou"]),
                       fine_percentage(steps[i]["layer_chance_iou"])});
    }
  }
  return format_table(table) + "\n";
}

}  // namespace mechgraph
