#include "engine/model/transformer.hpp"
#include "engine/model/unembedding.hpp"
#include "io/json_parser.hpp"
#include "load/models/pretrained.hpp"
#include "support/tensors.hpp"

namespace mechgraph {
namespace {

/// The tolerances are of a token's activation vector, relative to its length.
void expect_reference(const std::string& name, const Path& reference, const std::string& hook,
                      double fp32_tolerance = 1e-4, double bf16_tolerance = 3e-2) {
  const HubSettings hub = HubSettings::from_environment();
  const Hook place = Hook::parse(hook, locate_architecture({name}, hub));
  const PretrainedModel model = locate_model({name}, hub, place.blocks_needed());
  for (const Precision precision : {Precision::fp32, Precision::bf16}) {
    for (const Device& device : devices(precision)) {
      Transformer transformer(*model.checkpoint(), place.blocks_needed(), device);
      activations_at(transformer, {{0, 3}, {1, 2, 3}}, place);  // must leave nothing behind in the buffers
      Tensor found = activations_at(transformer, stored_sequences(reference), place);
      Tensor expected = stored(reference, hook);
      if (precision == Precision::bf16 && model.architecture.experts > 0) {
        // Rounding sends a token that is near a tie to another expert. The better half must hold.
        const Tensor rows = found.sub(expected).norm(2, 1).argsort().slice(0, 0, found.size(0) / 2);
        found = found.index_select(0, rows);
        expected = expected.index_select(0, rows);
      }
      EXPECT_LT(relative_error(found, expected), precision == Precision::fp32 ? fp32_tolerance : bf16_tolerance)
          << name << " at " << hook << " " << device.torch_name;
    }
  }
}

TEST(Transformer, RealModelsEqualTransformers) {
  expect_reference("gpt2-small", fixture("gpt2-expected.safetensors"), "blocks.6.hook_resid_pre");
  // Its attention scores are so large that transformers in fp32 is itself this far from fp64.
  expect_reference("pythia-70m", fixture("pythia-expected.safetensors"), "blocks.3.hook_resid_post", 1e-3);
  expect_reference("HuggingFaceTB/SmolLM2-135M", fixture("smollm2-expected.safetensors"), "blocks.12.hook_resid_post");
}

TEST(Transformer, EveryHookOfEveryFamilyEqualsTransformers) {
  Index hooks = 0;
  for (const std::string family : {"gpt2", "neox", "llama", "mistral", "qwen2", "qwen3", "qwen3-moe", "gemma", "gemma2",
                                   "gemma3", "gemma3-multimodal"}) {
    const SafetensorsFile expected(fixture("tiny-" + family + "/expected.safetensors"));
    for (const auto& [name, info] : expected.tensors()) {
      if (name.find('.') == std::string::npos) continue;
      // Gemma 3 needs seven blocks to have both kinds, and each random block amplifies the rounding before it.
      expect_reference(expected.path().parent_path(), expected.path(), name, 1e-4,
                       family.starts_with("gemma3") ? 0.2 : 3e-2);
      ++hooks;
    }
  }
  EXPECT_EQ(hooks, 104);
}

TEST(Transformer, WindowsShorterThanTheTextEqualTransformers) {
  for (const std::string family : {"mistral", "qwen2", "gemma2"}) {
    const Scratch folder;
    const Path model = folder.copy(fixture("tiny-" + family), "model");
    Json config = read_json(model / "config.json");
    config.update(read_json(model / "windowed.json"));
    folder.write("model/config.json", config.dump());
    expect_reference(model, model / "windowed.safetensors", "blocks.1.hook_resid_post");
  }
}

TEST(Unembedding, EqualsTransformersInEveryFamily) {
  for (const std::string family :
       {"gpt2", "neox", "llama", "qwen2", "qwen3-moe", "gemma", "gemma2", "gemma3-multimodal"}) {
    const Path expected = fixture("tiny-" + family + "/expected.safetensors");
    const Checkpoint checkpoint = *locate_model({expected.parent_path()}, {}).checkpoint();
    const Index layers = checkpoint.architecture().layers;
    const Ragged<TokenId> rows = stored_sequences(expected);
    Transformer model(checkpoint, layers, {});
    const Tensor ends = activations_at(model, rows, {layers - 1, Hook::Point::resid_post})
                            .index_select(0, to_tensor(rows.offsets, {}).slice(0, 1).sub(1));
    EXPECT_LT(relative_error(Unembedding(checkpoint, {}).log_probabilities(ends),
                             stored(expected, "last_logits").log_softmax(1)),
              1e-5)
        << family;
  }
}

TEST(Pretrained, AMultimodalModelNeedsNoShardOfItsVisionTower) {
  const Scratch folder;
  const Path model = folder.copy(fixture("tiny-gemma3-multimodal"), "model");
  Json index = read_json(model / "model.safetensors.index.json");
  index["weight_map"]["vision_tower.vision_model.encoder.layers.0.mlp.fc1.weight"] = "absent.safetensors";
  folder.write("model/model.safetensors.index.json", index.dump());
  EXPECT_LT(locate_model({model}, {}, 1).weights.size(), locate_model({model}, {}).weights.size());
}

TEST(Architecture, Gemma3AsPublishedLeavesOutItsDefaults) {
  const Architecture model =
      read_architecture(Scratch().write("config.json", R"({"model_type": "gemma3", "eos_token_id": [1, 106],
      "text_config": {"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34, "sliding_window": 1024,
      "rope_scaling": {"factor": 8.0, "rope_type": "linear"}}})"));
  EXPECT_THAT(
      (std::array<Index, 6>{model.heads, model.kv_heads, model.d_head, model.vocabulary, model.bos, model.window}),
      ElementsAre(8, 4, 256, 262'208, 2, 1024));
  EXPECT_TRUE(model.slides(4) && !model.slides(5) && model.slides(6));
  EXPECT_FLOAT_EQ(model.rotary_frequencies[64], 1e-3 / 8);
  EXPECT_FLOAT_EQ(model.sliding_frequencies[64], 1e-2);
  EXPECT_FALSE(model.attention_cap || model.logit_cap);
}

TEST(Pretrained, OnlyTheShardsUpToTheHookAreNeeded) {
  const Scratch folder;
  const Path model = folder.copy(fixture("tiny-llama"), "model");
  // The last shard has only the unembedding, and the first the embedding.
  for (const auto& [shard, blocks] : {std::pair{3, 2}, {2, 0}}) {
    const std::string name = fmt::format("model-0000{}-of-00003.safetensors", shard);
    std::filesystem::remove(model / name);
    const PretrainedModel found = locate_model({model}, {}, blocks);
    EXPECT_NO_THROW(Transformer(*found.checkpoint(), blocks, {}));
    EXPECT_THAT(refusal([&] { locate_model({model}, {}); }), HasSubstr(name));
  }
}

TEST(Hook, TakesTheNamesOfModules) {
  const auto parsed = [](const std::string& family, const std::string& name) {
    return Hook::parse(name, read_architecture(fixture("tiny-" + family + "/config.json"))).name();
  };
  EXPECT_EQ(parsed("gpt2", "transformer.h.1"), "blocks.1.hook_resid_post");
  EXPECT_EQ(parsed("gpt2", "h.0.attn"), "blocks.0.hook_attn_out");
  EXPECT_EQ(parsed("neox", "gpt_neox.layers.1.mlp"), "blocks.1.hook_mlp_out");
  EXPECT_EQ(parsed("neox", "embed_in"), "blocks.0.hook_resid_pre");
  EXPECT_EQ(parsed("gemma2", "layers.1.mlp"), "model.layers.1.mlp");
  EXPECT_EQ(parsed("gemma2", "layers.1.post_feedforward_layernorm"), "blocks.1.hook_mlp_out");
  EXPECT_EQ(parsed("llama", "layers.1.post_attention_layernorm"), "blocks.1.mlp.hook_in");
  EXPECT_EQ(parsed("gemma3", "model.language_model.layers.6.pre_feedforward_layernorm.output"), "blocks.6.mlp.hook_in");
  EXPECT_EQ(parsed("gemma3", "model.layers.6.self_attn.o_proj.input"), "blocks.6.attn.hook_z");
  EXPECT_EQ(parsed("gemma3", "blocks.6.mlp.hook_out"), "model.layers.6.mlp");
  EXPECT_EQ(parsed("neox", "layers.1.post_attention_layernorm.input"), "blocks.1.hook_mlp_in");
  for (const auto& pair : {std::pair{"llama", "layers.1.self_attn.input"},
                           {"gpt2", "hook_embed"},
                           {"gemma2", "embed_tokens"},
                           {"neox", "blocks.1.attn.hook_q"},
                           {"neox", "model"},
                           {"neox", ""}}) {
    EXPECT_THAT(refusal([&] { parsed(pair.first, pair.second); }), HasSubstr("hook_resid_pre")) << pair.second;
  }
  EXPECT_THAT(refusal([&] { parsed("neox", "blocks.2.hook_resid_pre"); }), HasSubstr("blocks 0 to 1"));
  EXPECT_THAT(refusal([&] { parsed("neox", "blocks.1.hook_resid_mid"); }), HasSubstr("side by side"));
}

TEST(Architecture, ReadsTheKeysOfOlderConfigs) {
  Json config = read_json(fixture("tiny-llama/config.json"));
  config["rope_scaling"] = config["rope_parameters"];
  config["rope_theta"] = config["rope_scaling"]["rope_theta"];
  config["rope_scaling"].erase("rope_theta");
  config.erase("rope_parameters");
  EXPECT_EQ(read_architecture(Scratch().write("config.json", config.dump())).rotary_frequencies,
            read_architecture(fixture("tiny-llama/config.json")).rotary_frequencies);
  config = read_json(fixture("tiny-mistral/config.json"));
  config["sliding_window"] = 20;
  EXPECT_EQ(read_architecture(Scratch().write("config.json", config.dump())).positions_within_window(), 20);
}

TEST(Architecture, WhatWouldBeComputedWronglyIsRefusedByName) {
  const auto with = [](const std::string& key, const Json& value, const std::string& family = "gpt2") {
    Json config = read_json(fixture("tiny-" + family + "/config.json"));
    config[key] = value;
    return refusal([&] { read_architecture(Scratch().write("config.json", config.dump())); });
  };
  EXPECT_THAT(with("model_type", "mamba"), AllOf(HasSubstr("mamba"), HasSubstr("--activations")));
  EXPECT_THAT(with("activation_function", "relu"), HasSubstr("relu"));
  EXPECT_THAT(with("scale_attn_by_inverse_layer_idx", true), HasSubstr("scale_attn_by_inverse_layer_idx"));
  EXPECT_THAT(with("n_head", 5), HasSubstr("do not divide"));
  EXPECT_THAT(with("quantization_config", {{"bits", 4}}), HasSubstr("quantization_config"));
  EXPECT_THAT(with("rope_scaling", {{"type", "yarn"}}, "qwen2"), AllOf(HasSubstr("yarn"), HasSubstr("--activations")));
  EXPECT_THAT(with("num_key_value_heads", 3, "llama"), HasSubstr("must divide"));
  EXPECT_THAT(with("head_dim", 1 << 24, "llama"), HasSubstr("the limit is 65536"));
}

TEST(Pretrained, AnIndexOfShardsNamesNoFileOutsideItsFolder) {
  const Scratch folder;
  const Path model = folder.copy(fixture("tiny-llama"), "model");
  folder.copy(model / "model-00001-of-00003.safetensors", "outside");
  folder.write("model/model.safetensors.index.json", R"({"weight_map": {"model.norm.weight": "../outside"}})");
  EXPECT_THAT(refusal([&] { locate_model({model}, {}); }), HasSubstr("not a path inside"));
}

TEST(TensorFile, ReadsBothFormatsOfTorchSaveAndRefusesATruncatedOne) {
  const Scratch folder;
  for (const std::string name : {"torch-files/zip.bin", "torch-files/plain.bin"}) {
    const TensorFile file(fixture(name));
    EXPECT_THAT(file.shapes(),
                ElementsAre(testing::Key("bias"), testing::Key("mask"), testing::Key("tied"), testing::Key("weight")));
    for (const char* tensor : {"weight", "tied"})
      EXPECT_THAT(to_vector<float>(file.load(tensor, {2, 3})), ElementsAre(2, 4, 6, 3, 5, 7));
    const std::string whole = read_file(fixture(name));
    for (const std::size_t size : {std::size_t{20}, whole.size() / 2, whole.size() - 3}) {
      EXPECT_THAT(refusal([&] { TensorFile(folder.write("cut.bin", whole.substr(0, size))); }), HasSubstr("truncated"));
    }
  }
}

TEST(Checkpoint, OfOnlyPytorchModelBinIsThatOfSafetensors) {
  const PretrainedModel model = locate_model({fixture("tiny-gpt2")}, {});
  for (const bool is_sharded : {false, true}) {
    const Scratch folder;
    for (const std::string name : {"config.json", "tokenizer.json"}) folder.copy(fixture("tiny-gpt2/" + name), name);
    folder.copy(fixture("torch-files/tiny-gpt2.bin"),
                is_sharded ? "pytorch_model-00001-of-00001.bin" : "pytorch_model.bin");
    if (is_sharded) folder.copy(fixture("torch-files/index.json"), "pytorch_model.bin.index.json");
    const Checkpoint found = *locate_model({folder.path()}, {}).checkpoint();
    const Checkpoint expected = *model.checkpoint();
    EXPECT_TRUE(found.unembedding().equal(expected.unembedding()));
    EXPECT_TRUE(found.block(1).qkv.weight.equal(expected.block(1).qkv.weight));
  }
}

}  // namespace
}  // namespace mechgraph
