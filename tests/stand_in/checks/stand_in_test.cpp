#include <ATen/ops/ones.h>

#include "engine/self_check/self_check.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

/// Also where there is a real GPU.
Device stand_in_device(Index bytes = Index{1} << 32) {
  stand_in::install(bytes);
  return accelerator();
}

TEST(StandIn, RefusesMixedDevicesAndMoreMemoryThanItHas) {
  const at::Device place = torch_device(stand_in_device(1000));
  const Tensor there = at::ones({10}).to(place);
  EXPECT_THROW(there.add(at::ones({10})), c10::Error);
  EXPECT_THAT([&] { there.dot(at::ones({10})); }, testing::ThrowsMessage<c10::Error>(HasSubstr("mixes tensors")));
  EXPECT_THAT([&] { at::ones({300}).to(place); }, testing::ThrowsMessage<c10::Error>(HasSubstr("out of memory")));
  EXPECT_EQ(there.add(2).sum().item<float>(), 30);
}

TEST(StandIn, RanksShareItsTotalMemoryWhateverIsFree) {
  const Device device = stand_in_device(16'000'000'000);
  const Tensor held = at::ones({1 << 20}).to(torch_device(device));
  EXPECT_EQ(budget_of(device, {}, 1).bytes, 14'000'000'000);
  EXPECT_EQ(budget_of(device, {}, 2).bytes, 6'500'000'000);
  EXPECT_EQ(budget_of(device, {.memory = 5}, 2).bytes, 5);
}

TEST(SelfCheck, StopsADeviceWithOneWrongKernel) {
  const Device device = stand_in_device();
  for (const auto& [operation, work] : {std::pair{"aten::addmm", "a small GPT-2"},
                                        {"aten::silu", "a small Llama"},
                                        {"aten::tanh", "a small Gemma"},
                                        {"aten::topk", "a TopK dictionary"},
                                        {"aten::_embedding_bag_per_sample_weights_backward", "training"},
                                        {"aten::gelu_backward", "the backward pass"},
                                        {"aten::_log_softmax", "the edges"}}) {
    stand_in::spoil(operation);
    EXPECT_THAT([&] { require_agreement_with_cpu(device); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(work)))
        << operation;
  }
  stand_in::spoil("");
  EXPECT_NO_THROW(require_agreement_with_cpu(device));
}

}  // namespace
}  // namespace mechgraph
