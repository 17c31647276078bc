#include "model/pretrained.hpp"
#include "model/transformer.hpp"
#include "support/tensors.hpp"

namespace mechgraph {
namespace {

/// Of a token's activation vector, relative to its length.
constexpr double fp32_tolerance = 1e-4;
constexpr double bf16_tolerance = 2e-2;

void expect_reference(const std::string& name, const Path& reference, const std::string& hook) {
  const PretrainedModel model = locate_model({name}, HubSettings::from_environment());
  for (const Device::Backend backend : backends) {
    for (const Precision precision : {Precision::fp32, Precision::bf16}) {
      Transformer transformer(Checkpoint(model.weights, model.architecture), Hook::parse(hook), {backend, precision});
      transformer.run({{0, 3}, {1, 2, 3}});  // must leave nothing behind in the buffers
      EXPECT_LT(relative_error(transformer.run(stored_sequences(reference)), stored(reference, hook)),
                precision == Precision::fp32 ? fp32_tolerance : bf16_tolerance)
          << name << " at " << hook << ", backend " << static_cast<int>(backend);
    }
  }
}

TEST(Transformer, RealGpt2EqualsTransformers) {
  expect_reference("gpt2-small", fixture("gpt2-expected.safetensors"), "blocks.6.hook_resid_pre");
}

TEST(Transformer, EveryHookOfBothFamiliesEqualsTransformers) {
  for (const std::string name : {"tiny-gpt2", "tiny-neox"}) {
    for (const std::string point : {"resid_pre", "attn_out", "resid_mid", "mlp_out", "resid_post"}) {
      if (name == "tiny-neox" && point == "resid_mid") continue;  // it has none
      expect_reference(fixture(name), fixture(name) / "expected.safetensors", "blocks.1.hook_" + point);
    }
  }
}

TEST(Linear, TheTunedPathEqualsThePlainOne) {
  const Tensor weight = normal_tensor({37, 70}, Random(0, "weight"));
  const Tensor bias = normal_tensor({70}, Random(0, "bias"));
  for (const Precision precision : {Precision::fp32, Precision::bf16}) {
    const Device device{Device::Backend::onednn, precision};
    const Linear tuned(weight, bias, device);
    const Linear plain(weight, bias, {Device::Backend::plain, precision});
    for (const Index rows : {1, 5, 131}) {
      for (const Epilogue epilogue :
           {Epilogue::none, Epilogue::add_to_output, Epilogue::gelu_tanh, Epilogue::gelu_erf}) {
        // Both are views into wider rows.
        const Tensor x = normal_tensor({rows, 50}, Random(1, "x")).to(operand_type(device)).narrow(1, 3, 37);
        const Tensor found = normal_tensor({rows, 90}, Random(1, "y"));
        const Tensor expected = found.clone();
        tuned.apply(x, found.narrow(1, 7, 70), epilogue);
        plain.apply(x, expected.narrow(1, 7, 70), epilogue);
        EXPECT_LT(relative_error(found, expected), 1e-5) << rows << " rows, epilogue " << static_cast<int>(epilogue);
      }
    }
  }
}

TEST(Architecture, WhatWouldBeComputedWronglyIsRefusedByName) {
  const auto with = [](const std::string& key, const Json& value) {
    Json config = read_json(fixture("tiny-gpt2/config.json"));
    config[key] = value;
    return refusal([&] { read_architecture(Scratch().write("config.json", config.dump())); });
  };
  EXPECT_THAT(with("model_type", "mamba"), AllOf(HasSubstr("mamba"), HasSubstr("--activations")));
  EXPECT_THAT(with("activation_function", "relu"), HasSubstr("relu"));
  EXPECT_THAT(with("scale_attn_by_inverse_layer_idx", true), HasSubstr("scale_attn_by_inverse_layer_idx"));
  EXPECT_THAT(with("n_head", 5), HasSubstr("do not divide"));
  EXPECT_THAT(refusal([] { Hook::parse("blocks.1.attn.hook_z"); }), HasSubstr("hook_resid_pre"));
  const Architecture neox = read_architecture(fixture("tiny-neox/config.json"));
  EXPECT_THAT(refusal([&] { Hook::parse("blocks.2.hook_resid_pre").check(neox); }), HasSubstr("blocks 0 to 1"));
  EXPECT_THAT(refusal([&] { Hook::parse("blocks.1.hook_resid_mid").check(neox); }), HasSubstr("side by side"));
}

}  // namespace
}  // namespace mechgraph
