#include "load/text/merges.hpp"

#include <deque>
#include <map>
#include <queue>

namespace mechgraph {
namespace {

constexpr TokenId absorbed = -1;

std::uint64_t pair_key(TokenId left, TokenId right) {
  return static_cast<std::uint64_t>(static_cast<std::uint32_t>(left)) << 32 | static_cast<std::uint32_t>(right);
}

/// A rule's rank, and the position of the left symbol.
using Candidate = std::pair<std::int32_t, int>;
template <typename T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// The same order as a heap's. In a long run of one character each rank's positions come in rising order, and then cost
/// constant time.
class RankQueues {
 public:
  bool empty() const { return ranks_.empty(); }
  void emplace(std::int32_t rank, int position) {
    Positions& positions = ranks_[rank];
    if (positions.rising.empty() || positions.rising.back() < position) {
      positions.rising.push_back(position);
    } else {
      positions.others.push(position);
    }
  }
  Candidate top() const {
    const auto& [rank, positions] = *ranks_.begin();
    return {rank, positions.is_rising_first() ? positions.rising.front() : positions.others.top()};
  }
  void pop() {
    Positions& positions = ranks_.begin()->second;
    if (positions.is_rising_first()) {
      positions.rising.pop_front();
    } else {
      positions.others.pop();
    }
    if (positions.rising.empty() && positions.others.empty()) ranks_.erase(ranks_.begin());
  }

 private:
  struct Positions {
    std::deque<int> rising;
    MinHeap<int> others;

    bool is_rising_first() const { return others.empty() || (!rising.empty() && rising.front() < others.top()); }
  };

  std::map<std::int32_t, Positions> ranks_;
};

}  // namespace

void Merges::add(TokenId left, TokenId right, TokenId merged) {
  rules_[pair_key(left, right)] = {added_++, merged};
}

const Merges::Rule* Merges::find(TokenId left, TokenId right) const {
  const auto found = rules_.find(pair_key(left, right));
  return found == rules_.end() ? nullptr : &found->second;
}

void Merges::apply(std::vector<TokenId>& word) const {
  constexpr std::size_t long_word = 256;
  if (word.size() >= long_word) {
    apply_with<RankQueues>(word);
  } else if (word.size() >= 2) {
    apply_with<MinHeap<Candidate>>(word);
  }
}

template <typename Queue>
void Merges::apply_with(std::vector<TokenId>& word) const {
  const int size = static_cast<int>(word.size());

  // The symbols form a linked list. A candidate whose pair has changed since is recognised by its rank and skipped.
  struct Links {
    int previous;
    int next;
  };
  std::vector<Links> links(size);
  for (int i = 0; i < size; ++i) links[i] = {i - 1, i + 1};
  const auto rule_at = [&](int left) {
    return left >= 0 && links[left].next < size ? find(word[left], word[links[left].next]) : nullptr;
  };
  Queue queue;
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
