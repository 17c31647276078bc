#pragma once

#include <ATen/core/Tensor.h>

namespace mechgraph::stand_in {

inline const at::Device the_device(at::kPrivateUse1, 0);

c10::Allocator* allocator();
void count_wait_for_event();
/// Once.
void register_kernels();

}  // namespace mechgraph::stand_in
