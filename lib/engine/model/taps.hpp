#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "engine/compute/tensors.hpp"
#include "engine/spec/hook.hpp"

namespace mechgraph {

/// Sees the activations at a hook, [tokens, its width] in fp32, during its call only. What it writes there is what the
/// model goes on with. In a backward pass it sees their gradient, [targets, tokens, width], and may write that too.
struct Tap {
  Hook hook;
  std::function<void(const Tensor&)> visit;
};

/// The taps of one forward pass, and how many of them are still to be visited.
class PendingTaps {
 public:
  explicit PendingTaps(std::span<const Tap> taps) : taps_(taps), left_(std::ssize(taps)) {}

  void visit(Hook hook, const Tensor& activations) {
    for (const Tap& tap : taps_) {
      if (tap.hook != hook) continue;
      tap.visit(activations);
      --left_;
    }
  }
  bool want(Hook hook) const { return std::ranges::count(taps_, hook, &Tap::hook) > 0; }
  bool are_done() const { return left_ == 0; }

 private:
  std::span<const Tap> taps_;
  Index left_;
};

}  // namespace mechgraph
