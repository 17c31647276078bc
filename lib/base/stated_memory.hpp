#pragma once

#include "base/memory.hpp"
#include "base/options.hpp"

// Memory whose size is stated and not measured, as is that of a machine which a job is only planned for.

namespace mechgraph {

/// Bytes, given as 8GB or 16GiB. `auto` stands for no value.
Option size_option(std::string name, std::optional<Index>& bytes, std::string help);

/// For each of a node's `ranks`: its share of what the job has there, less what the program needs for itself.
Budget node_budget(int ranks, Index node_bytes);
/// For each of the `ranks` that share a GPU: its share of the card's memory, less what the driver and the allocator
/// need.
Budget gpu_budget(int ranks, Index card_bytes);

}  // namespace mechgraph
