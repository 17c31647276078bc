#pragma once

#include <optional>
#include <string>

#include "base/options.hpp"

namespace mechgraph {

/// The precision of the linear layers' operands. Sums and the residual stream are always fp32. `tf32` lets a GPU round
/// fp32 operands to 10 bits, and a CPU computes it as fp32. `int16` lets a CPU round them to 16-bit integers, and a GPU
/// computes it as `tf32`. The program replaces `automatic` by one of the others before a command starts.
enum class Precision { fp32, bf16, tf32, int16, automatic };

std::string precision_name(Precision precision);
Precision precision_named(const std::string& name);

struct ComputeSettings {
  std::string device = "auto";
  Precision precision = Precision::automatic;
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
