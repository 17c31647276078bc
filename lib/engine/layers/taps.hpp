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

/// The taps of one pass, and how many of them are still to be visited.
class PendingTaps {
 public:
  /// A pass ends at its last tap, unless it `runs_to_the_end`.
  PendingTaps(std::span<const Tap> taps, bool runs_to_the_end)
      : taps_(taps), left_(std::ssize(taps)), runs_to_the_end_(runs_to_the_end) {}

  void visit(Hook hook, const Tensor& activations) {
    for (const Tap& tap : taps_) {
      if (tap.hook != hook) continue;
      tap.visit(activations);
      --left_;
    }
  }
  bool want(Hook hook) const { return std::ranges::count(taps_, hook, &Tap::hook) > 0; }
  bool are_visited() const { return left_ == 0; }
  /// Whether the pass may stop.
  bool are_done() const { return are_visited() && !runs_to_the_end_; }

 private:
  std::span<const Tap> taps_;
  Index left_;
  bool runs_to_the_end_;
};

}  // namespace mechgraph
