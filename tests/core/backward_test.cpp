#include <ATen/ops/stack.h>

#include <map>

#include "support/architectures.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_model.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;
using ByHook = std::map<Hook, Tensor>;

constexpr Index gradient_targets = 2;

/// Each target is the inner product of the activations at some hooks with noise, [targets, tokens, width].
ByHook noise_at(const std::vector<Hook>& hooks, const Architecture& model, Index tokens) {
  ByHook noise;
  for (const Hook hook : hooks)
    noise[hook] = normal_tensor({gradient_targets, tokens, hook.width(model)}, Random(0, hook.name()));
  return noise;
}

/// At every hook that the targets depend on.
ByHook autograd_gradients(const PlainModel& plain, const Ragged<TokenId>& sequences, const ByHook& noise) {
  ByHook all;
  for (Index target = 0; target < gradient_targets; ++target) {
    for (Index row = 0; row < sequences.rows(); ++row) {
      const Range own = sequences.range(row);
      ByHook seen;
      plain.run(sequences[row], [&](Hook hook, const Tensor& x) {
        x.retain_grad();
        return seen[hook] = x;
      });
      std::vector<Tensor> terms;
      for (const auto& [hook, weights] : noise)
        terms.push_back(seen.at(hook).mul(weights[target].slice(0, own.begin, own.end)).sum());
      at::stack(terms).sum().backward();
      for (const auto& [hook, x] : seen) {
        if (!all.contains(hook)) all[hook] = x.detach().new_zeros({gradient_targets, sequences.total(), x.size(1)});
        if (x.grad().defined()) all[hook][target].slice(0, own.begin, own.end).copy_(x.grad());
      }
    }
  }
  std::erase_if(all, [&](const auto& entry) { return entry.first > noise.rbegin()->first; });
  return all;
}

ByHook backward_gradients(Transformer& model, const Ragged<TokenId>& sequences, const ByHook& noise,
                          const ByHook& wanted, Frozen frozen) {
  Tape tape;
  model.forward(sequences, std::array{Tap{noise.rbegin()->first, [](const Tensor& /*x*/) {}}}, &tape);
  ByHook found;
  std::vector<Tap> taps;
  for (const auto& entry : noise)
    taps.push_back({entry.first, [&](const Tensor& g) { g.add_(entry.second.to(g.device())); }});
  for (const auto& entry : wanted)
    taps.push_back({entry.first, [&](const Tensor& g) { found[entry.first] = g.clone().cpu(); }});
  model.backward(tape, gradient_targets, taps, frozen);
  return found;
}

void expect_autograds_gradients(const Architecture& architecture, const std::vector<Hook>& targets, Frozen frozen,
                                Precision precision = Precision::fp32) {
  const Checkpoint checkpoint = random_checkpoint(architecture);
  const Ragged<TokenId> sequences = random_sequences(architecture, {9, 1, 6});
  const ByHook noise = noise_at(targets, architecture, sequences.total());
  const ByHook expected = autograd_gradients(PlainModel(checkpoint, frozen), sequences, noise);
  for (const Device& device : devices(precision)) {
    Transformer model(checkpoint, 2, device, Passes::both);
    const ByHook found = backward_gradients(model, sequences, noise, expected, frozen);
    for (const auto& [hook, gradient] : expected) {
      EXPECT_LE(found.at(hook).sub(gradient).norm().item<double>(),
                (precision == Precision::fp32 ? 2e-5 : 5e-2) * gradient.norm().item<double>())
          << hook.name() << " on " << device.torch_name;
    }
  }
}

TEST(Backward, EveryFamilyHasAutogradsGradientAtEveryHook) {
  Index number = 0;
  for (const Architecture& architecture : all_architectures()) {
    SCOPED_TRACE(number++);
    expect_autograds_gradients(architecture, {{1, Point::resid_post}}, {});
  }
}

TEST(Backward, FreezingIsDetaching) {
  const std::vector<Architecture> all = all_architectures();
  for (const Index number : {0, 1, 4, 6, 7, 9}) {
    for (const Frozen frozen : {Frozen{true, false, false}, {false, true, false}, {true, true, true}}) {
      SCOPED_TRACE(fmt::format("{}: {} {} {}", number, frozen.attention, frozen.norms, frozen.mlps));
      expect_autograds_gradients(all[number], {{0, Point::mlp_in}, {1, Point::resid_post}}, frozen);
    }
  }
}

TEST(Backward, StartsInTheMiddleOfABlock) {
  for (const Index number : {0, 1, 9, 10}) {
    for (const Point point : {Point::resid_pre, Point::z, Point::mlp_normalized})
      expect_autograds_gradients(all_architectures()[number], {{1, point}}, {});
  }
}

TEST(Backward, HoldsInBf16) {
  for (const Index number : {0, 2})
    expect_autograds_gradients(all_architectures()[number], {{1, Point::resid_post}}, {}, Precision::bf16);
}

TEST(Backward, APassFromTheMiddleGoesBackOnlyToThere) {
  // Its second block needs the keys of the first, and an embedding of the tokens.
  const Architecture architecture = small_architecture(SmallModel::gemma4_small, 80);
  const Ragged<TokenId> sequences = random_sequences(architecture, {5, 7});
  Transformer model(random_checkpoint(architecture), 2, {}, Passes::both);
  Tensor middle;
  std::vector<Tensor> ends;
  const Tap end{{1, Point::resid_post}, [&](const Tensor& x) { ends.push_back(x.clone()); }};
  model.forward(sequences, std::array{Tap{{1, Point::resid_pre}, [&](const Tensor& x) { middle = x.clone(); }}, end});
  Tape tape;
  model.forward(sequences, {&end, 1}, &tape, {1, middle});
  EXPECT_LT(relative_error(ends[1], ends[0]), 1e-5);
  EXPECT_THROW(model.backward(tape, 1, std::array{end, Tap{{0, Point::mlp_out}, end.visit}}), std::runtime_error);
  EXPECT_THROW(Transformer(random_checkpoint(architecture), 2, {}).backward(tape, 1, {&end, 1}), std::runtime_error);
}

}  // namespace
}  // namespace mechgraph
