#include "circuits/analysis/ioi_heads.hpp"

#include <set>

#include "io/table.hpp"

namespace mechgraph {
namespace {

struct HeadClass {
  std::string name;
  /// Layer and head.
  std::vector<std::pair<Index, Index>> heads;
};

/// Those of Wang et al. 2022, "Interpretability in the Wild", as ACDC lists them.
const std::vector<HeadClass> classes{
    {"previous token", {{2, 2}, {4, 11}}},
    {"duplicate token", {{0, 1}, {0, 10}, {3, 0}}},
    {"induction", {{5, 5}, {5, 8}, {5, 9}, {6, 9}}},
    {"S-inhibition", {{7, 3}, {7, 9}, {8, 6}, {8, 10}}},
    {"name mover", {{9, 6}, {9, 9}, {10, 0}}},
    {"negative name mover", {{10, 7}, {11, 10}}},
    {"backup name mover", {{9, 0}, {9, 7}, {10, 1}, {10, 2}, {10, 6}, {10, 10}, {11, 2}, {11, 9}}}};

}  // namespace

Json recall_ioi_heads(const EdgeGraph& graph, const Circuit& circuit) {
  std::set<Index> used;
  for (const Index edge : on_paths(graph, circuit).edges()) used.insert(graph.source_of(edge));
  used.erase(0);
  for (Index layer = 0; layer < graph.shape().layers; ++layer) used.erase(graph.mlp_source(layer));

  Json rows;
  double found = 0;
  double known = 0;
  for (const auto& [name, heads] : classes) {
    std::vector<std::string> present;
    for (const auto& [layer, head] : heads) {
      const Index node = graph.head_source(layer, head);
      if (used.contains(node)) present.push_back(graph.node_name(node));
    }
    rows.push_back({{"class", name}, {"known", heads.size()}, {"found", present}});
    found += std::ssize(present);
    known += std::ssize(heads);
  }
  return {{"classes", rows},
          {"recall", found / known},
          {"chance_recall", static_cast<double>(used.size()) / (graph.shape().layers * graph.shape().heads)}};
}

std::string ioi_heads_table(const std::vector<Json>& recalls) {
  Table table{{"IOI's known heads"}};
  for (const auto& [name, heads] : classes) table.push_back({fmt::format("{}, of {}", name, heads.size())});
  for (const char* name : {"recall", "by chance"}) table.push_back({name});
  for (const Json& recall : recalls) {
    auto row = table.begin();
    row->push_back(fmt::format("circuit {}", row->size() - 1));
    for (const Json& entry : recall["classes"]) (++row)->push_back(std::to_string(entry["found"].size()));
    for (const char* key : {"recall", "chance_recall"}) (++row)->push_back(percentage(recall[key]));
  }
  return format_table(table);
}

}  // namespace mechgraph
