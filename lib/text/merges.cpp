#include "text/merges.hpp"

#include <queue>

namespace mechgraph {
namespace {

constexpr TokenId absorbed = -1;

std::uint64_t pair_key(TokenId left, TokenId right) {
  return static_cast<std::uint64_t>(static_cast<std::uint32_t>(left)) << 32 | static_cast<std::uint32_t>(right);
}

}  // namespace

void Merges::add(TokenId left, TokenId right, TokenId merged) {
  rules_[pair_key(left, right)] = {added_++, merged};
}

const Merges::Rule* Merges::find(TokenId left, TokenId right) const {
  const auto found = rules_.find(pair_key(left, right));
  return found == rules_.end() ? nullptr : &found->second;
}

void Merges::apply(std::vector<TokenId>& word) const {
  const int size = static_cast<int>(word.size());
  if (size < 2) return;

  // The symbols form a linked list. The queue holds (rank, position of the left symbol); an entry whose pair has
  // changed since is recognised by its rank and skipped.
  struct Links {
    int previous;
    int next;
  };
  std::vector<Links> links(size);
  for (int i = 0; i < size; ++i) links[i] = {i - 1, i + 1};
  const auto rule_at = [&](int left) {
    return left >= 0 && links[left].next < size ? find(word[left], word[links[left].next]) : nullptr;
  };
  using Candidate = std::pair<std::int32_t, int>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  const auto offer = [&](int left) {
    if (const Rule* rule = rule_at(left)) queue.emplace(rule->rank, left);
  };

  for (int i = 0; i + 1 < size; ++i) offer(i);
  while (!queue.empty()) {
    const auto [rank, left] = queue.top();
    queue.pop();
    const Rule* rule = rule_at(left);
    if (rule == nullptr || rule->rank != rank) continue;
    const int right = links[left].next;
    word[left] = rule->merged;
    word[right] = absorbed;
    links[left].next = links[right].next;
    if (links[left].next < size) links[links[left].next].previous = left;
    offer(links[left].previous);
    offer(left);
  }
  std::erase(word, absorbed);
}

}  // namespace mechgraph
