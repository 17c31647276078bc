#pragma once

#include <ATen/DeviceAccelerator.h>

#include <functional>

#include "engine/compute/accelerator.hpp"
#include "engine/compute/tensors.hpp"
#include "stand_in/stand_in.hpp"

namespace mechgraph {

/// The first GPU, or the stand-in where there is none.
inline Device accelerator(Precision precision = Precision::fp32) {
  if (accelerator_count() == 0) stand_in::install(Index{1} << 40);
  return open_accelerator(0, precision);
}

inline bool is_stand_in(const Device& device) {
  return torch_device(device).is_privateuseone();
}

/// Our own kernels on the CPU, and libtorch's on that accelerator.
inline std::vector<Device> devices(Precision precision = Precision::fp32) {
  return {{precision}, accelerator(precision)};
}

/// The most that `work` holds on the accelerator, beyond what was there before.
inline Index peak_bytes(const std::function<void()>& work) {
  const Index before = at::accelerator::getDeviceStats(0).allocated_bytes[0].current;
  at::accelerator::resetPeakStats(0);
  work();
  return at::accelerator::getDeviceStats(0).allocated_bytes[0].peak - before;
}

/// Of the worst row.
inline double relative_error(const Tensor& found, const Tensor& expected) {
  const Tensor wanted = expected.cpu();
  return found.cpu()
      .to(wanted.scalar_type())
      .sub(wanted)
      .norm(2, -1)
      .div(wanted.norm(2, -1).add(1e-20))
      .max()
      .item<double>();
}

}  // namespace mechgraph
