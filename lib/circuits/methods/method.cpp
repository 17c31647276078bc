#include "circuits/methods/method.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/random.hpp"

namespace mechgraph {

std::vector<Prompt> Problem::draw(Range places) const {
  const Index count = std::ssize(training);
  std::vector<Prompt> drawn;
  std::vector<Index> order;
  for (Index place = places.begin; place < places.end; ++place) {
    if (order.empty() || place % count == 0) order = Random(seed, "epoch", place / count).permutation(count);
    drawn.push_back(training[order[place % count]]);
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

Option loss_option(std::string name, Loss& target, const std::vector<Loss>& choices) {
  static constexpr std::array all_names{"kl", "task", "logit-diff"};
  const auto name_of = [](Loss loss) { return std::string(all_names.at(static_cast<std::size_t>(loss))); };
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), name_of);
  return {std::move(name), fmt::format("one of {}", fmt::join(names, ", ")),
          [&target, choices, names](const std::string& text) { target = choices[find_choice(text, names)]; },
          [&target, name_of] { return std::vector{name_of(target)}; }};
}

}  // namespace mechgraph
