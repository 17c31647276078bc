#include "compute/device.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <malloc.h>
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <torch/headeronly/version.h>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"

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

}  // namespace

Device choose_device(const ComputeSettings& settings, int local_rank) {
  const Device cpu{Device::Backend::onednn, settings.precision};
  if (settings.device == "cpu") return cpu;
  if (at::hasCUDA()) {
    return {Device::Backend::cuda, settings.precision, local_rank % at::detail::getCUDAHooks().deviceCount()};
  }
  const std::string_view cause = at::detail::getCUDAHooks().isBuilt()
                                     ? "CUDA finds no GPU that it can use. Check nvidia-smi on this node"
                                     : "this mechgraph was built without CUDA. Build it with `./dev build --cuda`";
  if (settings.device == "cuda") bad_input("--device is cuda, but {}", cause);
  if (const std::optional<std::string> allocation = gpu_allocation()) {
    bad_input("this job has a GPU ({}), but {}, or pass --device cpu", *allocation, cause);
  }
  if (std::filesystem::exists("/dev/nvidia0")) warn(fmt::format("this machine has a GPU, but {}", cause));
  return cpu;
}

void set_threads(int threads) {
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

std::string onednn_version() {
  const dnnl_version_t* version = dnnl_version();
  return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
}

}  // namespace mechgraph
