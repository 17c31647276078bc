#include "engine/compute/device.hpp"

#include <ATen/Parallel.h>
#include <malloc.h>
#include <omp.h>
#include <torch/headeronly/version.h>

#include "base/progress.hpp"
#include "base/simd.hpp"
#include "base/strings.hpp"
#include "engine/compute/accelerator.hpp"
#include "engine/compute/ops.hpp"

namespace mechgraph {
namespace {

/// The variable by which a scheduler or the user has given this process a GPU, if any.
std::optional<std::string> gpu_allocation() {
  for (const char* name : {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"}) {
    const std::optional<std::string> value = environment(name);
    if (value && value != "-1" && value != "NoDevFiles") return fmt::format("{}={}", name, *value);
  }
  return std::nullopt;
}

/// Each library reads its variable when it first computes.
void cap_libraries() {
  if (!is_x86 || !environment("MECHGRAPH_MAX_ISA") || simd_lanes() == max_lanes) return;
  const bool has_avx2 = simd_lanes() == 8;
  ::setenv("ONEDNN_MAX_CPU_ISA", has_avx2 ? "AVX2" : "SSE41", 1);
  ::setenv("MKL_ENABLE_INSTRUCTIONS", has_avx2 ? "AVX2" : "SSE4_2", 1);
  ::setenv("ATEN_CPU_CAPABILITY", has_avx2 ? "avx2" : "default", 1);
}

}  // namespace

std::unique_ptr<const Ops> Device::ops() const {
#ifdef MECHGRAPH_HAS_ONEDNN
  if (torch_name.empty()) return make_cpu_ops(*this);
#endif
  return make_torch_ops(*this);
}

DeviceTraits Device::traits() const {
  return ops()->traits();
}

Device choose_device(const ComputeSettings& settings, int local_rank) {
  if (settings.device == "cpu") return {settings.precision};
  if (const Index count = accelerator_count(); count > 0)
    return open_accelerator(local_rank % count, settings.precision);
  const std::string cause = why_no_accelerator();
  if (settings.device == "cuda") bad_input("--device is cuda, but {}", cause);
  if (const std::optional<std::string> allocation = gpu_allocation()) {
    bad_input("this job has a GPU ({}), but {}, or pass --device cpu", *allocation, cause);
  }
  if (std::filesystem::exists("/dev/nvidia0")) warn(fmt::format("this machine has a GPU, but {}", cause));
  return {settings.precision};
}

Budget budget_of(const Device& device, const ComputeSettings& settings, int ranks) {
  if (settings.memory) return {*settings.memory, fmt::format("the {} of --memory", describe_bytes(*settings.memory))};
  return device.traits().is_accelerator ? accelerator_budget(device, ranks) : host_budget(ranks);
}

void set_threads(int threads) {
  cap_libraries();
  at::set_num_threads(threads);
  omp_set_num_threads(threads);
}

void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);  // glibc's maximum
  ::mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

std::string libtorch_version() {
  return TORCH_VERSION;
}

}  // namespace mechgraph
