#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// One item of a task. It is right when the mean logit of `good`, after the last token, is above that of `bad`.
struct Prompt {
  std::vector<TokenId> tokens;
  /// The corrupt version: as long as `tokens`, or empty.
  std::vector<TokenId> corrupt;
  std::vector<TokenId> good;
  std::vector<TokenId> bad;

  auto operator<=>(const Prompt&) const = default;
};

using Prompts = std::span<const Prompt>;

}  // namespace mechgraph
