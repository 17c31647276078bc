#pragma once

#include <ATen/ops/cat.h>

#include <functional>

#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// Terms that are still on the device, each with what adds it to sums on the host. A GPU is waited for once, and not
/// once for each term.
class PendingSums {
 public:
  /// `take` gets the terms, flattened, during `finish`.
  void add(const Tensor& terms, std::function<void(std::span<const double>)> take) {
    terms_.push_back(terms.flatten().to(at::kDouble));
    takers_.push_back(std::move(take));
  }

  /// Adds `factor` times the inner product over all elements to `sum`. The rows' products are summed in fp64.
  void add_inner_product(const Tensor& a, const Tensor& b, double& sum, double factor = 1) {
    add(a.mul(b).sum(-1).sum(at::kDouble),
        [&sum, factor](std::span<const double> one) { sum += factor * one.front(); });
  }

  /// Takes all terms in the order in which they were added.
  void finish() {
    if (terms_.empty()) return;
    const auto all = to_vector<double>(at::cat(terms_));
    for (std::size_t i = 0, first = 0; i < terms_.size(); first += terms_[i++].numel())
      takers_[i](std::span(all).subspan(first, terms_[i].numel()));
    *this = {};
  }

 private:
  std::vector<Tensor> terms_;
  std::vector<std::function<void(std::span<const double>)>> takers_;
};

}  // namespace mechgraph
