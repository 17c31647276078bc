#pragma once

#include <optional>
#include <string>

#include "base/options.hpp"

namespace mechgraph {

/// The precision of the linear layers' operands. Sums and the residual stream are always fp32. `tf32` lets a GPU round
/// fp32 operands to 10 bits; any other device computes it as fp32.
enum class Precision { fp32, bf16, tf32 };

struct ComputeSettings {
  std::string device = "auto";
  Precision precision = Precision::fp32;
  std::optional<Index> threads;
  /// The budget in bytes, for each rank.
  std::optional<Index> memory;

  Options options();
  /// --precision alone: the only one of `options` that changes results by more than rounding.
  Option precision_option();
  Option threads_option();
};

/// Whether an option says where a job runs, and so belongs in no config.ini and in no fingerprint.
bool is_machine_option(std::string_view name);
Options without_machine_options(Options options);

}  // namespace mechgraph
