#include "engine/edge_search/method.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/random.hpp"

namespace mechgraph {

Circuit Problem::cleaned(const Circuit& circuit) const {
  return model->ablation() == Ablation::interchange ? on_paths(graph(), circuit) : without_dead_ends(graph(), circuit);
}

Circuit Problem::first_within_budget(std::span<const Index> ranked, Index count) const {
  // Cleaning makes a circuit smaller, and a smaller one may share less.
  const OverlapBudget limit = budget();
  for (Index size = count;;) {
    Circuit circuit = cleaned(Circuit::of(graph(), limit.first_within(ranked, count, size)));
    if (limit.holds(circuit)) return circuit;
    size = std::min(size - 1, circuit.size());
  }
}

void Problem::remember_prompts(Loss loss) const {
  std::vector<Prompt> all(training.begin(), training.end());
  all.insert(all.end(), validation.begin(), validation.end());
  model->remember(all, has_kl(loss));
}

std::vector<Prompt> Problem::draw(Range places) const {
  const Index count = std::ssize(training);
  std::vector<Prompt> drawn;
  std::vector<Index> order;
  for (Index place = places.begin; place < places.end; ++place) {
    if (order.empty() || place % count == 0) order = Random(seed, "epoch", place / count).permutation(count / group);
    drawn.push_back(training[order[place % count / group] * group + place % group]);
  }
  return drawn;
}

Prompts Problem::share(Prompts prompts) const {
  const Index first = std::ssize(prompts) * team.rank / team.size;
  return prompts.subspan(first, std::ssize(prompts) * (team.rank + 1) / team.size - first);
}

Gradient Problem::team_mean(Gradient sum, Index count) const {
  std::vector<float>& values = sum.gates;
  values.push_back(static_cast<float>(sum.loss));
  team.sum(values);
  for (float& value : values) {
    value /= count;
    if (!std::isfinite(value))
      throw AgreedFailure("the loss or its gradient is NaN or infinite. The last checkpoint, if any, is kept");
  }
  sum.loss = values.back();
  values.pop_back();
  return sum;
}

Fit Problem::fit(Prompts prompts, const Circuit& circuit, Loss loss) const {
  Gradient sum{0, {0}};
  const auto outcomes = model->evaluate(share(prompts), {circuit.gates()}, loss == Loss::kl);
  for (const Outcome& outcome : outcomes.front()) {
    sum.loss += loss == Loss::kl ? outcome.kl : outcome.task_loss();
    sum.gates[0] += outcome.logit_diff > 0 ? 1 : 0;
  }
  const Gradient mean = team_mean(sum, std::ssize(prompts));
  return {mean.loss, mean.gates[0]};
}

Option loss_option(std::string name, Loss& target, const std::vector<Loss>& choices) {
  static constexpr std::array all_names{"kl", "task", "logit-diff", "indifference", "kl-and-task"};
  const auto name_of = [](Loss loss) { return std::string(all_names.at(static_cast<std::size_t>(loss))); };
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), name_of);
  return {std::move(name), fmt::format("one of {}", fmt::join(names, ", ")),
          [&target, choices, names](const std::string& text) { target = choices[find_choice(text, names)]; },
          [&target, name_of] { return std::vector{name_of(target)}; }};
}

}  // namespace mechgraph
