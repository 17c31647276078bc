#pragma once

#include <optional>
#include <string>

#include "base/compute_settings.hpp"

namespace mechgraph {

/// Where and how this rank computes.
struct Device {
  enum class Backend {
    onednn,  ///< the tuned CPU path
    cuda,
    plain,  ///< the code of `cuda`, on the CPU: the oracle for `onednn`
  };

  Backend backend = Backend::onednn;
  Precision precision = Precision::fp32;
  int gpu = 0;

  bool is_tuned() const { return backend == Backend::onednn; }
  std::string name() const { return backend == Backend::cuda ? "cuda" : "cpu"; }
};

/// `local_rank` is the rank within its node, and picks the GPU.
Device choose_device(const ComputeSettings& settings, int local_rank);

/// For libtorch, oneDNN, BLAS and our own loops, which share one OpenMP runtime.
void set_threads(int threads);

/// Makes the allocator keep freed memory, so that a loop's temporaries do not fault their pages in again each time.
void keep_freed_memory();

std::string libtorch_version();
std::string onednn_version();

}  // namespace mechgraph
