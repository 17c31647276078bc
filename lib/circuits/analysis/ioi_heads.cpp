#include "circuits/analysis/ioi_heads.hpp"

#include <set>

namespace mechgraph {
namespace {

struct HeadClass {
  std::string name;
  /// Layer and head.
  std::vector<std::pair<Index, Index>> heads;
};

/// The classes of heads of Wang et al. 2022, "Interpretability in the Wild", as ACDC lists them.
const std::vector<HeadClass> classes{
    {"previous token", {{2, 2}, {4, 11}}},
    {"duplicate token", {{0, 1}, {0, 10}, {3, 0}}},
    {"induction", {{5, 5}, {5, 8}, {5, 9}, {6, 9}}},
    {"S-inhibition", {{7, 3}, {7, 9}, {8, 6}, {8, 10}}},
    {"name mover", {{9, 6}, {9, 9}, {10, 0}}},
    {"negative name mover", {{10, 7}, {11, 10}}},
    {"backup name mover", {{9, 0}, {9, 7}, {10, 1}, {10, 2}, {10, 6}, {10, 10}, {11, 2}, {11, 9}}}};

}  // namespace

IoiHeadRecall recall_ioi_heads(const EdgeGraph& graph, const Circuit& circuit) {
  std::set<Index> used;
  for (const Index edge : on_paths(graph, circuit).edges()) used.insert(graph.source_of(edge));
  used.erase(0);
  for (Index layer = 0; layer < graph.shape().layers; ++layer) used.erase(graph.mlp_source(layer));

  std::vector<IoiHeadClass> rows;
  double found = 0;
  double known = 0;
  for (const auto& [name, heads] : classes) {
    std::vector<std::string> present;
    for (const auto& [layer, head] : heads) {
      const Index node = graph.head_source(layer, head);
      if (used.contains(node)) present.push_back(graph.node_name(node));
    }
    rows.push_back({name, std::ssize(heads), present});
    found += std::ssize(present);
    known += std::ssize(heads);
  }
  return {rows, found / known, static_cast<double>(used.size()) / (graph.shape().layers * graph.shape().heads)};
}

}  // namespace mechgraph
