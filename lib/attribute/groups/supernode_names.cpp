#include "attribute/groups/supernode_names.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/strings.hpp"
#include "features/profiles/group_names.hpp"
#include "io/utf8.hpp"
#include "load/text/words.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t words_of_a_supernode = 3;
/// A supernode feeds the logits directly if this share of the flow that leaves it goes straight to them.
constexpr double least_direct_share = 1.0 / 3;

std::string word_of(TokenId token, const Vocabulary& vocabulary) {
  const std::string text = vocabulary.text(token);
  const std::string word(trim(text));
  if (is_lettered(word)) return printable(word);
  const std::string quoted = vocabulary.quoted(token);
  return fmt::format("“{}”", word.empty() ? quoted.substr(1, quoted.size() - 2) : printable(word));
}

/// What the user has called the feature or its family, or else its description. Empty without any of them.
std::string given_name(const FeatureNames& names, const GraphNode& node) {
  const RunReader& run = *names.run(node.layer);
  const OwnName& own = run.name_of(node.index);
  const Index family = names.families(node.layer)[node.index];
  if (own.source == OwnName::Source::user) return own.text;
  if (run.given_names.families().contains(family)) return names.family_name(node.layer, family);
  return own.source == OwnName::Source::description ? own.text : "";
}

std::string name_of_supernode(const GroupedGraph& grouped, const Supernode& supernode,
                              const std::vector<TokenId>& promoted, const FeatureNames& names,
                              const Vocabulary& vocabulary) {
  if (!supernode.name.empty()) return printable(supernode.name);
  TypicalWords typical;
  std::map<std::string, double> given;
  double total = 0;
  for (const Index member : supernode.members) {
    const GraphNode& node = grouped.graph.nodes[member];
    total += grouped.influence[member];
    const RunReader* run = names.run(node.layer);
    if (run == nullptr) continue;
    given[given_name(names, node)] += grouped.influence[member];
    if (run->profiles) typical.add(run->profiles->read(node.index), grouped.influence[member]);
  }
  for (const auto& [name, weight] : given) {
    if (!name.empty() && weight > total / 2) return name;
  }

  std::vector<std::string> words = typical.best(words_of_a_supernode);
  if (words.empty()) {
    const Index position = grouped.graph.nodes[supernode.members.front()].position;
    const GraphNode& token = grouped.graph.nodes[grouped.graph.nodes_of(GraphNode::Kind::token).begin + position];
    words.push_back("at " + word_of(token.index, vocabulary));
  }
  std::vector<std::string> said;
  for (const TokenId token : promoted) {
    if (const std::string word = word_of(token, vocabulary); std::ranges::count(said, word) == 0) said.push_back(word);
  }
  if (said.empty() || supernode.direct_flow < least_direct_share * supernode.flow)
    return fmt::to_string(fmt::join(words, ", "));
  return fmt::format("{} → {}", fmt::join(words, ", "), fmt::join(said, ", "));
}

}  // namespace

std::vector<std::string> name_supernodes(const GroupedGraph& grouped, const std::vector<std::vector<TokenId>>& promoted,
                                         const FeatureNames& names, const Vocabulary& vocabulary) {
  std::vector<std::string> titles;
  titles.reserve(promoted.size());
  for (const Supernode& supernode : grouped.supernodes)
    titles.push_back(name_of_supernode(grouped, supernode, promoted[titles.size()], names, vocabulary));
  const std::multiset<std::string> all(titles.begin(), titles.end());
  for (std::size_t number = 0; number < titles.size(); ++number) {
    if (all.count(titles[number]) == 1) continue;
    const auto [lowest, highest] =
        std::ranges::minmax(column(subset(grouped.graph.nodes, grouped.supernodes[number].members), &GraphNode::layer));
    titles[number] +=
        lowest == highest ? fmt::format(" (layer {})", lowest) : fmt::format(" (layers {}–{})", lowest, highest);
  }
  return titles;
}

}  // namespace mechgraph
