#include "engine/prompts/batch.hpp"

#include <map>
#include <numeric>

namespace mechgraph {
namespace {

class PrefixTree {
 public:
  struct Node {
    Index parent;
    TokenId token;
    TokenId corrupt;

    auto operator<=>(const Node&) const = default;
  };

  /// Returns the node at which the prompt ends.
  Index add(const Prompt& prompt, bool with_corrupt) {
    Index at = -1;
    for (std::size_t i = 0; i < prompt.tokens.size(); ++i) {
      const Node node{at, prompt.tokens[i], with_corrupt ? prompt.corrupt[i] : 0};
      const auto [entry, is_new] = numbers_.try_emplace(node, std::ssize(nodes_));
      if (is_new) nodes_.push_back(node);
      at = entry->second;
    }
    return at;
  }
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
  std::map<Node, Index> numbers_;
};

}  // namespace

Batch::Batch(Prompts prompts, bool with_corrupt) {
  PrefixTree tree;
  for (const Prompt& prompt : prompts) ends.push_back(tree.add(prompt, with_corrupt));
  const std::vector<PrefixTree::Node>& nodes = tree.nodes();
  std::vector<bool> is_final(nodes.size());
  for (const Index end : ends) is_final[end] = true;
  std::vector<Index> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  final_rows = std::ranges::stable_partition(order, [&](Index node) { return is_final[node]; }).begin() - order.begin();
  std::vector<Index> row_of(nodes.size());
  for (Index row = 0; row < std::ssize(order); ++row) row_of[order[row]] = row;

  for (Index& end : ends) end = row_of[end];
  for (const Index node : order) {
    std::vector<Index> context;
    for (Index at = node; at >= 0; at = nodes[at].parent) context.push_back(row_of[at]);
    std::ranges::reverse(context);
    contexts.push_back(context);
    positions.push_back(std::ssize(context) - 1);
    tokens.push_back(nodes[node].token);
    corrupt.push_back(nodes[node].corrupt);
  }
}

std::vector<float> Batch::uses() const {
  std::vector<float> counts(rows());
  for (const Index end : ends) {
    for (const Index row : contexts[end]) ++counts[row];
  }
  return counts;
}

std::vector<Range> cut_into_batches(Prompts prompts, bool with_corrupt, Index max_rows) {
  std::vector<Range> batches;
  PrefixTree tree;
  for (Index i = 0; i < std::ssize(prompts); ++i) {
    tree.add(prompts[i], with_corrupt);
    if (batches.empty() || std::ssize(tree.nodes()) > max_rows) {
      batches.push_back({i, i});
      tree = {};
      tree.add(prompts[i], with_corrupt);
    }
    ++batches.back().end;
  }
  return batches;
}

}  // namespace mechgraph
