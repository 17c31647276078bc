#include "engine/self_check/self_check.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

TEST(SelfCheck, AnAcceleratorPassesWithRoomToSpareInEveryPrecision) {
  for (const Precision precision : {Precision::bf16, Precision::tf32, Precision::fp32}) {
    const Device device = accelerator(precision);
    const std::vector<Comparison> all = compare_with_cpu(device);
    EXPECT_EQ(all.size(), 16);
    for (const auto& [work, error, tolerance] : all)
      EXPECT_LT(error, tolerance / 2) << work << " " << static_cast<int>(precision);
  }
  fmt::print("The accelerator is {}.\n", accelerator().torch_name);
}

}  // namespace
}  // namespace mechgraph
