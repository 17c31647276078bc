#include "engine/compute/accelerator.hpp"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <dlfcn.h>
#include <fmt/ranges.h>

#include <array>

#include "base/error.hpp"
#include "base/stated_memory.hpp"
#include "engine/compute/tensors.hpp"

namespace mechgraph {
namespace {

/// A function of NVIDIA's driver. libtorch's own wrappers would need CUDA's headers to compile.
template <typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  const auto function = reinterpret_cast<int (*)(Arguments...)>(driver == nullptr ? nullptr : ::dlsym(driver, name));
  const int status = function == nullptr ? -1 : function(arguments...);
  if (status != 0) fail("the GPU's driver answered {} with the error {}", name, status);
}

int driver_handle(const at::Device& gpu) {
  int handle = 0;
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGet", &handle, int{gpu.index()});
  return handle;
}

int capability_of(const at::Device& gpu) {
  constexpr int capability_major = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
  int capability = 0;
  call_driver("cuDeviceGetAttribute", &capability, capability_major, driver_handle(gpu));
  return capability;
}

constexpr int least_capability_for_bf16 = 8;

}  // namespace

bool has_bf16(const Device& device) {
  return !torch_device(device).is_cuda() || capability_of(torch_device(device)) >= least_capability_for_bf16;
}

Index accelerator_count() {
  const std::optional<at::DeviceType> type = at::getAccelerator();
  return type && (type != at::kCUDA || at::hasCUDA()) ? at::accelerator::deviceCount() : 0;
}

bool is_built_with_cuda() {
  return at::detail::getCUDAHooks().isBuilt();
}

std::string why_no_accelerator() {
  return is_built_with_cuda() ? "CUDA finds no GPU that it can use. Check nvidia-smi on this node"
                              : "this mechgraph was built without CUDA. Build it with `./dev build --cuda`";
}

void require_precision(Precision precision, int compute_capability) {
  if (precision != Precision::bf16 || compute_capability >= least_capability_for_bf16) return;
  bad_input(
      "--precision bf16 needs a GPU of compute capability 8.0 or more, and this one has {}.x. Use --precision fp32",
      compute_capability);
}

Device open_accelerator(Index number, Precision precision) {
  const at::Device place(at::getAccelerator(true).value_or(at::kCUDA), static_cast<at::DeviceIndex>(number));
  if (place.is_cuda()) {
    at::globalContext().lazyInitDevice(at::kCUDA);
    require_precision(precision, capability_of(place));
  }
  at::accelerator::setDeviceIndex(place.index());
  at::globalContext().setAllowTF32CuBLAS(precision == Precision::tf32 || precision == Precision::int16);
  // Else cuBLAS may add partial sums in bf16.
  at::globalContext().setAllowBF16ReductionCuBLAS(false);
  return {precision, place.str()};
}

std::string accelerator_identity(const Device& device) {
  const at::Device place = torch_device(device);
  if (!place.is_cuda()) return place.str();
  std::array<unsigned char, 16> uuid{};
  call_driver("cuDeviceGetUuid_v2", uuid.data(), driver_handle(place));
  return fmt::format("{:02x}", fmt::join(uuid, ""));
}

Budget accelerator_budget(const Device& device, int ranks) {
  return gpu_budget(ranks, static_cast<Index>(at::accelerator::getMemoryInfo(torch_device(device).index()).second));
}

}  // namespace mechgraph
