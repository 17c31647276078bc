#pragma once

#include "engine/compute/device.hpp"

namespace mechgraph {

/// The GPUs that this process sees. Tests put a stand-in in their place.
Index accelerator_count();
bool is_built_with_cuda();
/// A clause for an error message.
std::string why_no_accelerator();

/// Refuses a precision that the GPU has no hardware for.
Device open_accelerator(Index number, Precision precision);
void require_precision(Precision precision, int compute_capability);

/// Equal for two ranks just when they share a GPU. Their numbers cannot tell, since Slurm may show each rank
/// its own as number 0.
std::string accelerator_identity(const Device& device);

/// A share of its total memory, less what the driver and the allocator need.
Budget accelerator_budget(const Device& device, int ranks);

/// Whether an accelerator that is open multiplies bf16.
bool has_bf16(const Device& device);

}  // namespace mechgraph
