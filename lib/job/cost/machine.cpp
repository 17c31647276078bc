#include "job/cost/machine.hpp"

#include "base/stated_memory.hpp"
#include "engine/compute/accelerator.hpp"

namespace mechgraph {
namespace {

/// A thread's are those of a collection on Zen 3 and Zen 4. No GPU has been measured: its are half an A100's peak.
double usual_tflops(const Device& device, int threads) {
  const Precision precision = device.precision;
  if (!device.traits().is_accelerator)
    return threads * (precision == Precision::bf16 || precision == Precision::int16 ? 0.13 : 0.08);
  if (precision == Precision::fp32) return 10;
  return precision == Precision::bf16 ? 160 : 80;
}

}  // namespace

Budget Hardware::host_share(Index sharers, const Device& device) const {
  if (node_memory) return node_budget(static_cast<int>(sharers), *node_memory);
  const bool is_this_node = is_here && (!device.traits().is_accelerator || accelerator_count() > 0);
  return is_this_node ? host_budget(static_cast<int>(sharers)) : Budget();
}

Machine Hardware::machine(const ComputeSettings& settings) const {
  const bool wants_gpu = settings.device == "cuda" || (settings.device == "auto" && (has_gpus || gpu_memory));
  const bool is_described = !is_here || gpu_memory || (wants_gpu && accelerator_count() == 0);
  Device device = is_described ? Device{settings.precision, wants_gpu ? "cuda" : ""} : choose_device(settings, 0);
  if (settings.memory) {
    device.budget = budget_of(device, settings, 1);
  } else if (!device.traits().is_accelerator) {
    device.budget = host_share(ranks, device);
  } else if (!is_described) {
    device.budget = budget_of(device, settings, static_cast<int>(ceil_div(ranks, accelerator_count())));
  } else if (gpu_memory) {
    device.budget = gpu_budget(1, *gpu_memory);
  }
  return machine(settings, device);
}

Machine Hardware::machine(const ComputeSettings& settings, const Device& device) const {
  const auto threads = static_cast<int>(settings.threads.value_or(std::max<Index>(cores / ranks, 1)));
  return {.device = device,
          .ranks = static_cast<int>(nodes * ranks),
          .threads = threads,
          .host = host_share(ranks, device),
          .node = host_share(1, device),
          .flop_per_second = 1e12 * tflops.value_or(usual_tflops(device, threads))};
}

}  // namespace mechgraph
