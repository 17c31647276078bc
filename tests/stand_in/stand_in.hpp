#pragma once

// A stand-in for a GPU, on libtorch's PrivateUse1 backend. It has memory of its own, computes with the CPU's kernels,
// and refuses an operation that mixes its tensors with the host's. It has no streams, and says nothing of speed.
//
// A program that preloads this library gets it as its GPU if STAND_IN_MEMORY gives a size in bytes.

#include <cstdint>
#include <string>

namespace mechgraph::stand_in {

/// Makes it this process's accelerator. An allocation past `bytes` fails.
void install(std::int64_t bytes);

/// Since the start of the process.
struct Traffic {
  std::int64_t copies_to_host = 0;
  /// Operations for which a GPU must wait and read a count back, since the size of their result depends on the values.
  std::int64_t counts_read = 0;
  /// How often the host has waited until the device had nothing left to do: for those counts, and for blocking copies
  /// in either direction.
  std::int64_t waits = 0;
  /// How often it has waited only for what was sent before an event.
  std::int64_t waits_for_events = 0;
  std::int64_t launches = 0;
  /// What the operations other than matrix products and fused attention have read and written on the device.
  std::int64_t bytes_outside_products = 0;
};
Traffic traffic();

/// From now on this operation, such as "aten::addmm", gives results that are 10% too large. An empty name ends that.
/// STAND_IN_FAULT does the same for a program that preloads the library.
void spoil(const std::string& operation);

}  // namespace mechgraph::stand_in
