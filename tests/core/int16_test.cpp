#include <ATen/ops/eye.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/zeros.h>

#include "engine/compute/int16_matrix.hpp"
#include "engine/model/rounding_error.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

/// Not through `Linear`, which a build without oneDNN hands to libtorch.
Tensor in_int16(const Tensor& x, const Tensor& weight, const Tensor& bias = {}, Epilogue epilogue = Epilogue::none) {
  const Tensor y = at::zeros({x.size(0), weight.size(1)});
  Int16Matrix(weight).multiply(Int16Rows(x), bias, y, epilogue);
  return y;
}

/// The largest error of a product, over the lengths of its two vectors.
double error_over_lengths(const Tensor& x, const Tensor& weight) {
  const Tensor a = x.to(at::kDouble);
  const Tensor b = weight.to(at::kDouble);
  return in_int16(x, weight).sub(a.mm(b)).abs().div(a.norm(2, 1).outer(b.norm(2, 0))).max().item<double>();
}

TEST(Int16, ProductsOfAnySizeAreNearThoseOfFp64) {
  Random random(0, "sizes");
  for (Index trial = 0; trial < 60; ++trial) {
    const Index rows = 1 + random.below(trial == 0 ? 900 : 20);
    const Index in = 1 + random.below(trial % 2 == 0 ? 40 : 1100);
    const Index out = 1 + random.below(trial % 3 == 0 ? 600 : 40);
    const Tensor x = normal_tensor({rows, in}, Random(trial, "x"));
    const Tensor weight = normal_tensor({in, out}, Random(trial, "weight"));
    EXPECT_LT(error_over_lengths(x, weight), 5e-5) << rows << " " << in << " " << out;
    EXPECT_TRUE(in_int16(x, weight).equal(in_int16(x, weight.t().contiguous().t())));
  }
}

TEST(Int16, NoSumOverflowsWhenBothVectorsAreTheSame) {
  // Their product is then the whole square of their length. Flat vectors round the furthest, and all the same way.
  for (const Index size : {1, 2, 3, 31, 100, 200, 255, 256, 257, 768}) {
    for (const Tensor& x : {at::ones({1, size}), at::eye(1, size), normal_tensor({5, size}, Random(size, "x"))}) {
      EXPECT_LT(error_over_lengths(x, x.t()), 4e-4) << size;
      EXPECT_LT(error_over_lengths(x.neg(), x.t()), 4e-4) << size;
    }
  }
}

TEST(Int16, TinyAndHugeRowsKeepTheirPrecision) {
  const Tensor weight = normal_tensor({300, 40}, Random(0, "weight"));
  for (const double scale : {1e-25, 1e-8, 1e25})
    EXPECT_LT(error_over_lengths(normal_tensor({7, 300}, Random(0, "x")).mul(scale), weight), 5e-5) << scale;
  EXPECT_EQ(in_int16(at::zeros({2, 300}), weight).abs().max().item<float>(), 0);
}

TEST(Int16, AValueThatIsNotFiniteSpoilsItsRowOrColumnAndNoOther) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    const Tensor x = normal_tensor({8, 300}, Random(0, "x"));
    const Tensor weight = normal_tensor({300, 40}, Random(0, "weight"));
    x[3][290] = bad;
    weight[17][5] = bad;
    const Tensor expected = at::ones({8, 40}, at::kBool);
    expected[3] = false;
    expected.select(1, 5).fill_(false);
    EXPECT_TRUE(in_int16(x, weight).isfinite().equal(expected)) << bad;
  }
}

TEST(Int16, ARowHasTheSameBitsInAnyBatch) {
  const Tensor x = normal_tensor({800, 600}, Random(0, "x"));
  const Tensor weight = normal_tensor({600, 300}, Random(0, "weight"));
  const Tensor whole = in_int16(x, weight);
  for (const Index rows : {1, 2, 3, 4, 5, 6, 7, 50})
    EXPECT_TRUE(in_int16(x.narrow(0, 401, rows), weight).equal(whole.narrow(0, 401, rows))) << rows;
}

TEST(Int16, ActivationsAreAsExactAsFp32) {
  // With no input, the product is the bias.
  const Tensor bias = at::linspace(-40, 40, 8001);
  const Tensor wide = bias.to(at::kDouble);
  for (const auto& [epilogue, expected] : {std::pair{Epilogue::silu, at::silu(wide)},
                                           {Epilogue::gelu_tanh, at::gelu(wide, "tanh")},
                                           {Epilogue::gelu_erf, at::gelu(wide, "none")}}) {
    const Tensor y = in_int16(at::zeros({1, 1}), at::ones({1, 8001}), bias, epilogue);
    EXPECT_LT(y[0].sub(expected).abs().div(wide.abs().add(1)).max().item<double>(), 3e-7);
  }
}

TEST(RoundingError, IsNoneInFp32AndFarLessInInt16ThanInBf16) {
  for (const SmallModel kind : {SmallModel::gpt2, SmallModel::gpt_neox, SmallModel::llama, SmallModel::gemma4}) {
    const Architecture model = small_architecture(kind, 64);
    const auto error_in = [&](Precision precision) {
      return rounding_error(random_checkpoint(model), 2, random_sequences(model, {30, 9}), {precision});
    };
    EXPECT_LT(error_in(Precision::fp32).worst, 2e-5);
    EXPECT_LT(error_in(Precision::int16).worst, 3e-3);
    EXPECT_EQ(error_in(Precision::int16).median > 1e-5, Device{Precision::int16}.traits().weight_bytes == 2);
    EXPECT_GT(error_in(Precision::bf16).median, 10 * error_in(Precision::int16).median);
  }
}

}  // namespace
}  // namespace mechgraph
