#include <ATen/Version.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/zeros_like.h>

#include "base/simd.hpp"
#include "base/strings.hpp"
#include "engine/compute/linear.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

/// The width of the rows. 80 leaves a remainder in every kernel's wide loop.
class Operations : public testing::TestWithParam<std::tuple<Index, Precision>> {
 protected:
  /// As the device holds an operand, in fp64.
  Tensor rounded(const Tensor& x) const { return x.to(operand_type({precision})).to(at::kDouble); }

  const Index width = std::get<0>(GetParam());
  const Precision precision = std::get<1>(GetParam());
};

Tensor plain_epilogue(const Tensor& product, const Tensor& before, Epilogue epilogue) {
  if (epilogue == Epilogue::add_to_output) return product.add(before);
  if (epilogue == Epilogue::multiply_output) return product.mul(before);
  if (epilogue == Epilogue::silu) return at::silu(product);
  return epilogue == Epilogue::none ? product : at::gelu(product, epilogue == Epilogue::gelu_tanh ? "tanh" : "none");
}

TEST_P(Operations, LinearEqualsAProductInFp64) {
  const Tensor weight = normal_tensor({width, 70}, Random(0, "weight")).div(std::sqrt(width));
  const Tensor bias = normal_tensor({70}, Random(0, "bias"));
  const Tensor x = normal_tensor({37, width + 9}, Random(0, "x"));
  const Tensor before = normal_tensor({37, 90}, Random(0, "y"));
  const Tensor product = rounded(x.narrow(1, 3, width)).mm(rounded(weight)).add(bias);
  for (const Device& device : devices(precision)) {
    const Linear layer(weight, bias, device);
    // Both are views into wider rows.
    const Tensor operand = x.to(torch_device(device), operand_type(device)).narrow(1, 3, width);
    for (const Epilogue epilogue : {Epilogue::none, Epilogue::add_to_output, Epilogue::multiply_output,
                                    Epilogue::gelu_tanh, Epilogue::gelu_erf, Epilogue::silu}) {
      const Tensor expected = before.to(at::kDouble);
      expected.narrow(1, 7, 70).copy_(plain_epilogue(product, before.narrow(1, 7, 70), epilogue));
      for (const at::ScalarType type : {at::kFloat, operand_type(device)}) {
        const Tensor y = before.to(torch_device(device), type).clone();
        layer.apply(operand, y.narrow(1, 7, 70), epilogue);
        EXPECT_LT(relative_error(y, expected), type != at::kFloat              ? 1e-2
                                               : precision == Precision::int16 ? 1e-3
                                                                               : 1e-5)
            << device.torch_name << " " << static_cast<int>(epilogue);
      }
    }
  }
}

/// A head and a token at a time.
Tensor plain_attention(const AttentionShape& spec, const std::vector<Index>& offsets, const Tensor& qkv,
                       const Tensor& sinks) {
  Tensor out = at::zeros_like(qkv.narrow(1, 0, spec.heads));
  for (std::size_t sequence = 1; sequence < offsets.size(); ++sequence) {
    for (Index token = offsets[sequence - 1]; token < offsets[sequence]; ++token) {
      const Tensor seen =
          qkv.slice(0, std::max(offsets[sequence - 1], token + 1 - spec.window.value_or(token + 1)), token + 1);
      for (Index head = 0; head < spec.heads; ++head) {
        const Index key = spec.heads + head / (spec.heads / spec.kv_heads);
        Tensor scores = seen.select(1, key).mv(qkv[token][head]).mul(spec.scale);
        if (spec.cap) scores = scores.div(*spec.cap).tanh().mul(*spec.cap);
        out[token][head].copy_(
            scores.exp()
                .div(scores.exp().sum().add(sinks.defined() ? std::exp(sinks[head].item<double>()) : 0))
                .matmul(seen.select(1, key + spec.kv_heads)));
      }
    }
  }
  return out;
}

TEST_P(Operations, AttentionEqualsThatOfOneTokenAtATime) {
  // Of like and unlike lengths, one of them longer than a block of queries.
  const std::vector<Index> offsets{0, 1, 141, 160, 163, 200, 230};
  for (const AttentionShape spec : {AttentionShape{4, 4, width / 4, 0.1}, AttentionShape{4, 2, width / 4, 0.2, 1.5},
                                    AttentionShape{4, 1, width / 4, 0.1, {}, 21}}) {
    const Tensor qkv = normal_tensor({offsets.back(), spec.heads + 2 * spec.kv_heads, spec.d_head}, Random(0, "qkv"));
    const Tensor sinks = spec.window ? normal_tensor({spec.heads}, Random(0, "sinks")).mul(3) : Tensor();
    const Tensor expected = plain_attention(spec, offsets, qkv.to(at::kDouble), sinks);
    for (const Device& device : devices(precision)) {
      const Tensor out = at::zeros_like(expected, operand_type(device)).to(torch_device(device));
      device.ops()->attention(spec, offsets)(qkv.to(torch_device(device)),
                                             sinks.defined() ? sinks.to(torch_device(device)) : sinks, out);
      EXPECT_LT(relative_error(out, expected), precision == Precision::bf16 ? 4e-3 : 1e-5) << device.torch_name;
    }
  }
}

TEST(DeltaRule, EqualsTheRecurrenceFromAnyState) {
  // One sequence spans three chunks and one is empty. The values span two strips.
  const std::vector<Index> offsets{0, 1, 141, 141, 205, 230};
  const auto drawn = [](const Shape& shape, std::string_view name) { return normal_tensor(shape, Random(0, name)); };
  const DeltaInputs inputs{drawn({230, 2, 9}, "queries"), drawn({230, 2, 9}, "keys").div(4),
                           drawn({230, 4, 70}, "values"), drawn({230, 4}, "decays").mul(2).sub(2).exp().neg(),
                           drawn({230, 4}, "strengths").sigmoid()};
  const Tensor first = drawn({5, 4, 9, 70}, "states");
  const Tensor last = first.to(at::kDouble);
  const Tensor expected = inputs.values.to(at::kDouble);
  for (Index token = 0; token < 230; ++token) {
    for (Index head = 0; head < 4; ++head) {
      const Tensor state = last[std::ranges::upper_bound(offsets, token) - offsets.begin() - 1][head];
      const Tensor key = inputs.keys[token][head / 2].to(at::kDouble);
      state.mul_(inputs.log_decays[token][head].exp());
      state.add_(key.outer(expected[token][head].sub(key.matmul(state))).mul(inputs.strengths[token][head]));
      expected[token][head].copy_(inputs.queries[token][head / 2].to(at::kDouble).matmul(state));
    }
  }
  for (const Device& device : devices()) {
    const auto placed = [&](const Tensor& x) { return x.clone().to(torch_device(device)); };
    Tensor states = placed(first);
    const Tensor found = device.ops()->delta_rule({placed(inputs.queries), placed(inputs.keys), placed(inputs.values),
                                                   placed(inputs.log_decays), placed(inputs.strengths)},
                                                  offsets, &states);
    EXPECT_LT(relative_error(found.flatten(1), expected.flatten(1)), 1e-4) << device.torch_name;
    EXPECT_LT(relative_error(states.flatten(1), last.flatten(1)), 1e-4) << device.torch_name;
  }
}

Tensor plain_codes(const Tensor& preactivations, const Sparsity& sparsity) {
  if (!sparsity.top_k) return preactivations.relu();
  const Tensor rows =
      sparsity.by_group ? preactivations.view({preactivations.size(0) * *sparsity.top_k, -1}) : preactivations;
  const auto [values, places] = rows.topk(sparsity.by_group ? 1 : *sparsity.top_k, 1);
  return at::zeros_like(rows).scatter(1, places, values.relu()).view(preactivations.sizes());
}

Tensor as_dense(const CodeMatrix& codes, const Tensor& like) {
  Tensor dense = at::zeros_like(like);
  const auto offsets = to_vector<Index>(codes.offsets);
  const auto features = to_vector<Index>(codes.features);
  const auto values = to_vector<double>(codes.values);
  EXPECT_EQ(std::ssize(offsets), like.size(0) + 1);
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
    EXPECT_TRUE(std::is_sorted(features.begin() + offsets[row], features.begin() + offsets[row + 1]));
    for (Index i = offsets[row]; i < offsets[row + 1]; ++i) {
      EXPECT_LT(features[i], like.size(1));
      elements<double>(dense)[row * like.size(1) + features[i]] += values[i];
    }
  }
  return dense;
}

TEST_P(Operations, EncodersKeepWhatAWholeMatrixWould) {
  // Products of these are exact in any precision, and the biases break their ties.
  const auto on_a_grid = [](const Shape& shape, const char* name) {
    return normal_tensor(shape, Random(0, name)).round();
  };
  const Tensor inputs = on_a_grid({45, width}, "inputs");
  inputs[7].zero_();
  for (const Index d_sae : {1111, 2048}) {
    const Tensor weight = on_a_grid({width, d_sae}, "weight");
    const Tensor bias = inputs.new_ones({d_sae}).cumsum(0).div(4096).sub(std::round(2 * std::sqrt(width)));
    const Tensor preactivations = inputs.mm(weight).add(bias);
    for (const Sparsity sparsity : {Sparsity{}, {2}, {60}, {d_sae}, {d_sae == 1111 ? 11 : 16, true}}) {
      const Tensor expected = plain_codes(preactivations.to(at::kDouble), sparsity);
      for (const Device& device : devices(precision)) {
        // Tiles of 16 tokens.
        const std::unique_ptr<const Ops> ops = device.with({4 * 16 * d_sae * 4}).ops();
        // int16 rounds to another grid than these operands are on.
        for (const Batches batches : {Batches::one, Batches::many}) {
          const CodeMatrix codes = ops->encoder({weight, bias}, sparsity, batches)(inputs.to(torch_device(device)), {});
          const Tensor found = as_dense(codes, expected);
          EXPECT_TRUE(precision == Precision::int16 ? found.sum(1).allclose(expected.sum(1), 1e-3, 2e-2)
                                                    : found.equal(expected))
              << device.torch_name << " " << d_sae << " " << sparsity.top_k.value_or(0);
        }
        EXPECT_TRUE(
            as_dense(ops->sparsify(preactivations.to(torch_device(device)), sparsity), expected).equal(expected));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Widths, Operations,
                         testing::Combine(testing::Values(80, 768),
                                          testing::Values(Precision::fp32, Precision::bf16, Precision::int16)));

TEST(InstructionSet, TheCapHoldsForOurLoopsAndForLibtorch) {
  const std::string cap = environment("MECHGRAPH_MAX_ISA").value_or("avx512");
  EXPECT_LE(simd_lanes(), cap == "sse2" ? 4 : 8 * (cap == "avx2" ? 1 : 2));
  EXPECT_EQ(vectorized([](auto lanes) { return Index{lanes}; }), simd_lanes());
  EXPECT_TRUE(simd_lanes() == 16 || at::get_cpu_capability() != "AVX512");
}

TEST(Accelerator, Bf16IsRefusedOnAGpuWithoutIt) {
  EXPECT_THAT(refusal([] { require_precision(Precision::bf16, 7); }), AllOf(HasSubstr("8.0"), HasSubstr("has 7")));
  EXPECT_NO_THROW(require_precision(Precision::bf16, 8));
  EXPECT_NO_THROW(require_precision(Precision::tf32, 7));
}

}  // namespace
}  // namespace mechgraph
