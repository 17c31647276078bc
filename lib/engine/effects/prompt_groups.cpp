#include "engine/effects/prompt_groups.hpp"

#include <algorithm>

namespace mechgraph {
namespace {

std::vector<Range> groups_of(Prompts prompts, Index most_prompts) {
  std::vector<Range> groups;
  for (Index i = 0; i < std::ssize(prompts); ++i) {
    const Index length = std::ssize(prompts[i].tokens);
    if (i == 0 || length != std::ssize(prompts[i - 1].tokens) ||
        groups.back().size() == std::min(ceil_div(1024, length), most_prompts))
      groups.push_back({i, i});
    ++groups.back().end;
  }
  return groups;
}

constexpr Index largest_group = 40;

}  // namespace

std::vector<Prompt> sorted_by_length(Prompts prompts) {
  std::vector<Prompt> sorted(prompts.begin(), prompts.end());
  std::ranges::stable_sort(sorted, {}, [](const Prompt& prompt) { return prompt.tokens.size(); });
  return sorted;
}

std::vector<Index> mean_slots(Prompts prompts) {
  std::vector<Index> slots;
  Index first = 0;
  for (const Range group : groups_of(prompts, largest_group)) {
    const Index length = std::ssize(prompts[group.begin].tokens);
    for (Index i = 0; i < group.size() * length; ++i) slots.push_back(first + i % length);
    first += length;
  }
  return slots;
}

std::vector<Range> cut_prompts(Prompts prompts, Index max_tokens, bool keeps_groups) {
  std::vector<Range> batches;
  for (const Range group : groups_of(prompts, keeps_groups ? largest_group : 1)) {
    // The prompts are sorted, and attention pads them all to the last one.
    const Index length = std::ssize(prompts[group.begin].tokens);
    if (batches.empty() || (batches.back().size() + group.size()) * length > max_tokens) batches.push_back(group);
    batches.back().end = group.end;
  }
  return batches;
}

}  // namespace mechgraph
