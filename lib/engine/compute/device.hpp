#pragma once

#include <memory>
#include <string>

#include "base/compute_settings.hpp"
#include "base/memory.hpp"

namespace mechgraph {

class Ops;

/// How work is best cut for a device, where memory is no limit.
struct DeviceTraits {
  /// It has memory of its own, and computes while the host does other work.
  bool is_accelerator;
  /// The tokens in a batch of the model.
  Index batch_tokens;
  /// The shards of a corpus that a batch may span. With 0, it keeps to one segment.
  Index batch_shards;
  /// For an encoder's pre-activations.
  Index tile_bytes;
  /// For an edge engine's tables.
  Index table_bytes;
  /// The memory that one weight of a linear layer takes.
  Index weight_bytes;
  /// A weight's memory where a backward pass needs the layer's transpose too.
  Index reversible_weight_bytes;
};

/// Where and how this rank computes. By default that is the CPU, with kernels of our own and no limit on memory.
struct Device {
  Precision precision = Precision::fp32;
  /// A device of libtorch's, such as "cuda:1", on which libtorch's own kernels are used.
  std::string torch_name;
  Budget budget;

  std::unique_ptr<const Ops> ops() const;
  DeviceTraits traits() const;
  Device with(Budget left) const { return {precision, torch_name, std::move(left)}; }
};

/// `local_rank` is the rank within its node, and picks the GPU. The budget is left to `budget_of`.
Device choose_device(const ComputeSettings& settings, int local_rank);

/// For each of the `ranks` that share the device, unless the settings give it.
Budget budget_of(const Device& device, const ComputeSettings& settings, int ranks);

/// For libtorch, oneDNN, BLAS and our own loops, which share one OpenMP runtime. It also holds those libraries to
/// MECHGRAPH_MAX_ISA, so call it before they compute.
void set_threads(int threads);

/// Makes the allocator keep freed memory, so that a loop's temporaries do not fault their pages in again each time.
void keep_freed_memory();

std::string libtorch_version();
std::string onednn_version();

}  // namespace mechgraph
