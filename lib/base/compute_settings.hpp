#pragma once

#include <optional>
#include <string>

#include "base/options.hpp"

namespace mechgraph {

/// Of the operands of the linear layers. Sums and the residual stream are always fp32.
enum class Precision { fp32, bf16 };

struct ComputeSettings {
  std::string device = "auto";
  Precision precision = Precision::fp32;
  std::optional<Index> threads;

  Options options();
  /// Of those, the one that changes results by more than rounding.
  Option precision_option();
  Option threads_option();
};

}  // namespace mechgraph
