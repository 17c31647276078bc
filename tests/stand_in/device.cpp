#include "stand_in/device.hpp"

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>

#include <cstring>
#include <mutex>

#include "stand_in/stand_in.hpp"

namespace mechgraph::stand_in {
namespace {

class CountingAllocator : public c10::DeviceAllocator {
 public:
  void set_capacity(std::int64_t bytes) { capacity_ = bytes; }

  at::DataPtr allocate(std::size_t bytes) override {
    count(static_cast<std::int64_t>(bytes));
    auto* const block = new Block{this, c10::alloc_cpu(bytes), static_cast<std::int64_t>(bytes)};
    return {block->data, block, release, the_device};
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override { std::memcpy(to, from, bytes); }

  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t /*pool*/) override {}
  void recordStream(const at::DataPtr& /*memory*/, c10::Stream /*stream*/) override {}
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex /*device*/) override {
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocated_bytes[0] = {.current = held_, .peak = peak_};
    return stats;
  }
  void resetAccumulatedStats(c10::DeviceIndex /*device*/) override {}
  void resetPeakStats(c10::DeviceIndex /*device*/) override { peak_ = held_; }
  std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex /*device*/) override {
    return {capacity_ - held_, capacity_};
  }

 private:
  struct Block {
    CountingAllocator* owner;
    void* data;
    std::int64_t bytes;
  };

  static void release(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    c10::free_cpu(block->data);
    block->owner->count(-block->bytes);
  }

  void count(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    TORCH_CHECK(bytes <= 0 || held_ + bytes <= capacity_, "the stand-in is out of memory: it holds ", held_, " of ",
                capacity_, " bytes, and ", bytes, " more are wanted");
    held_ += bytes;
    peak_ = std::max(peak_, held_);
  }

  std::mutex mutex_;
  std::int64_t capacity_ = 0, held_ = 0, peak_ = 0;
};

/// One device with one stream, whose work is always done.
struct Guard : c10::impl::NoOpDeviceGuardImpl<at::kPrivateUse1> {
  at::Device getDevice() const override { return the_device; }
  at::Device exchangeDevice(at::Device /*device*/) const override { return the_device; }
  c10::Stream getStream(at::Device /*device*/) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, the_device);
  }
  c10::Stream getDefaultStream(at::Device device) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream /*stream*/) const noexcept override { return getStream(the_device); }
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*device*/,
              c10::EventFlag /*flag*/) const override {}
  void synchronizeEvent(void* /*event*/) const override { count_wait_for_event(); }
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
};

struct Hooks : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  at::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }
};

/// It outlasts every tensor.
CountingAllocator& counting_allocator() {
  static auto* const one = new CountingAllocator;
  return *one;
}

[[gnu::constructor]] void install_if_asked() {
  if (const char* bytes = std::getenv("STAND_IN_MEMORY")) install(std::stoll(bytes));
}

}  // namespace

c10::Allocator* allocator() {
  return &counting_allocator();
}

void install(std::int64_t bytes) {
  counting_allocator().set_capacity(bytes);
  if (c10::is_privateuse1_backend_registered()) return;
  c10::register_privateuse1_backend("standin");
  c10::SetAllocator(at::kPrivateUse1, allocator());
  static const c10::impl::DeviceGuardImplRegistrar guard(at::kPrivateUse1, new Guard);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  register_kernels();
}

}  // namespace mechgraph::stand_in
