#include <c10/util/accumulate.h>
#include "engine/layers/head.hpp"

#include "engine/model/transformer.hpp"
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
      if (precision == Precision::bf16 && model.architecture.blocks.front().experts) {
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

const std::vector<std::string> tiny_families{
    "gpt2",    "neox",          "llama",   "mistral",           "qwen2",  "qwen3",      "qwen3-moe",
    "gemma",   "gemma2",        "gemma3",  "gemma3-multimodal", "phi3",   "olmo2",      "olmo3",
    "gpt-oss", "gpt-oss-mxfp4", "qwen3.5", "qwen3.5-moe",       "gemma4", "gemma4-moe", "gemma4-small"};

TEST(Transformer, EveryHookOfEveryFamilyEqualsTransformers) {
  Index hooks = 0;
  for (const std::string& family : tiny_families) {
    const SafetensorsFile expected(fixture("tiny-" + family + "/expected.safetensors"));
    for (const auto& [name, info] : expected.tensors()) {
      if (name.find('.') == std::string::npos) continue;
      // Each random block amplifies the rounding before it, and these have more blocks, or sharper attention.
      const bool amplifies =
          family.starts_with("gemma3") || family.starts_with("gemma4") || family.starts_with("qwen3.5");
      expect_reference(expected.path().parent_path(), expected.path(), name, 1e-4, amplifies ? 0.2 : 3e-2);
      ++hooks;
    }
  }
  EXPECT_EQ(hooks, 194);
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

TEST(Head, EqualsTransformersInEveryFamily) {
  for (const std::string& family : tiny_families) {
    const Path expected = fixture("tiny-" + family + "/expected.safetensors");
    const Checkpoint checkpoint = *locate_model({expected.parent_path()}, {}).checkpoint();
    const Index layers = checkpoint.architecture().layers();
    const Ragged<TokenId> rows = stored_sequences(expected);
    Transformer model(checkpoint, layers, {});
    const Tensor ends = activations_at(model, rows, {layers - 1, Hook::Point::resid_post})
                            .index_select(0, to_tensor(rows.offsets, {}).slice(0, 1).sub(1));
    EXPECT_LT(relative_error(Head::for_predictions(checkpoint, {}).predict(ends),
                             stored(expected, "last_logits").log_softmax(1)),
              1e-5)
        << family;
  }
}

TEST(Transformer, EveryFamilyContinuesFromItsCacheToTheLogitsOfTransformers) {
  for (const std::string& family : tiny_families) {
    const Path expected = fixture("tiny-" + family + "/expected.safetensors");
    const Checkpoint checkpoint = *locate_model({expected.parent_path()}, {}).checkpoint();
    const Index layers = checkpoint.architecture().layers();
    const Ragged<TokenId> rows = stored_sequences(expected);
    Transformer model(checkpoint, layers, {});
    Tensor ends;
    const Tap last{{layers - 1, Hook::Point::resid_post}, [&](const Tensor& stream) { ends = stream.clone(); }};
    Cache cache;
    // All but four tokens of each row, and then one at a time.
    for (Index left = 4; left >= 0; --left) {
      Ragged<TokenId> next;
      for (Index row = 0; row < rows.rows(); ++row)
        next.push_back(rows[row]
                           .first(std::max<Index>(rows.range(row).size() - left, 0))
                           .subspan(left == 4 ? 0 : cache.lengths[row]));
      model.extend(cache, next, {&last, 1});
    }
    EXPECT_LT(relative_error(Head::for_predictions(checkpoint, {}).predict(ends),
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
  const AttentionSpec& sliding = *model.blocks[4].attention();
  const AttentionSpec& full = *model.blocks[5].attention();
  EXPECT_THAT((std::array<Index, 6>{full.heads, full.kv_heads, full.d_head, model.vocabulary, model.bos,
                                    sliding.window.value()}),
              ElementsAre(8, 4, 256, 262'208, 2, 1024));
  EXPECT_TRUE(!full.window && model.blocks[6].attention()->window);
  EXPECT_FLOAT_EQ(full.rotary.frequencies[64], 1e-3 / 8);
  EXPECT_FLOAT_EQ(sliding.rotary.frequencies[64], 1e-2);
  EXPECT_FALSE(full.cap || model.logit_cap);
}

/// A tiny model's config with some keys changed. A null takes a key out.
Architecture patched(const std::string& family, const Json& changes) {
  Json config = read_json(fixture("tiny-" + family + "/config.json"));
  config.merge_patch(changes);
  return read_architecture(Scratch().write("config.json", config.dump()));
}

TEST(Architecture, TheKeysOfPublishedConfigsMeanWhatTransformersSavesToday) {
  const auto expect_the_same = [](const std::string& family, const std::string& changes) {
    const Architecture saved = patched(family, Json::object());
    const Architecture published = patched(family, Json::parse(changes));
    for (Index layer = 0; layer < saved.layers(); ++layer) {
      const AttentionSpec& own = *saved.blocks[layer].attention();
      EXPECT_TRUE(static_cast<const AttentionShape&>(own) == *published.blocks[layer].attention()) << family;
      EXPECT_TRUE(own.rotary == published.blocks[layer].attention()->rotary) << family;
    }
  };
  expect_the_same("llama",
                  R"({"rope_parameters": null, "rope_theta": 100, "rope_scaling": {"rope_type": "llama3", "factor": 8,
      "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 32}})");
  expect_the_same("gemma4", R"({"per_layer_config": null, "global_head_dim": 16, "num_global_key_value_heads": 1})");
  expect_the_same(
      "phi3",
      R"({"rope_parameters": null, "rope_theta": 100, "partial_rotary_factor": 0.75, "auto_map": {"AutoConfig": "a.B"},
      "rope_scaling": {"type": "su", "short_factor": [1, 1.5, 3], "long_factor": [2, 4, 9]}})");
  expect_the_same("olmo3", R"({"rope_parameters": {"full_attention": null}, "rope_theta": 50,
      "rope_scaling": {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 16}})");
  EXPECT_EQ(patched("phi3", Json::object()).max_positions, 64);
  EXPECT_EQ(patched("olmo2", {{"bos_token_id", nullptr}, {"eos_token_id", {7, 9}}}).bos, 7);
}

TEST(Architecture, CountsTheWeightsThatAreStored) {
  for (const std::string family : {"gpt2", "phi3", "gpt-oss", "qwen3.5-moe", "gemma4-small"}) {
    const Architecture model = patched(family, Json::object());
    Index stored = 0;
    const TensorFile file(fixture("tiny-" + family + "/model.safetensors"));
    for (const auto& [name, shape] : file.shapes()) {
      const bool is_counted = shape.size() > 1 && !name.ends_with("bias") && !name.ends_with("lm_head.weight") &&
                              !name.ends_with("conv1d.weight") && !name.ends_with("expert_gate.weight");
      if (is_counted) stored += c10::multiply_integers(shape);
    }
    EXPECT_EQ(model.parameters(model.layers()), stored) << family;
  }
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
  EXPECT_EQ(parsed("gemma2", "layers.1.mlp"), "model.layers().1.mlp");
  EXPECT_EQ(parsed("gemma2", "layers.1.post_feedforward_layernorm"), "blocks.1.hook_mlp_out");
  EXPECT_EQ(parsed("llama", "layers.1.post_attention_layernorm"), "blocks.1.mlp.hook_in");
  EXPECT_EQ(parsed("gemma3", "model.language_model.layers.6.pre_feedforward_layernorm.output"), "blocks.6.mlp.hook_in");
  EXPECT_EQ(parsed("gemma3", "model.layers().6.self_attn.o_proj.input"), "blocks.6.attn.hook_z");
  EXPECT_EQ(parsed("gemma3", "blocks.6.mlp.hook_out"), "model.layers().6.mlp");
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
  EXPECT_EQ(parsed("qwen3.5", "model.language_model.layers.0.linear_attn.out_proj.input"), "blocks.0.attn.hook_z");
  EXPECT_EQ(parsed("olmo2", "layers.1.post_attention_layernorm"), "blocks.1.hook_attn_out");
  EXPECT_THAT(refusal([&] { parsed("olmo2", "blocks.1.ln2.hook_normalized"); }), HasSubstr("no norm before its MLP"));
  EXPECT_THAT(refusal([&] { parsed("gemma4-moe", "layers.1.mlp"); }), HasSubstr("beside the experts"));
}

TEST(Architecture, WhatWouldBeComputedWronglyIsRefusedByName) {
  const auto with = [](const std::string& key, const Json& value, const std::string& family = "gpt2") {
    return refusal([&] { patched(family, {{key, value}}); });
  };
  EXPECT_THAT(with("model_type", "mamba"), AllOf(HasSubstr("mamba"), HasSubstr("--activations")));
  EXPECT_THAT(with("activation_function", "relu"), HasSubstr("relu"));
  EXPECT_THAT(with("scale_attn_by_inverse_layer_idx", true), HasSubstr("scale_attn_by_inverse_layer_idx"));
  EXPECT_THAT(with("n_head", 5), HasSubstr("do not divide"));
  EXPECT_THAT(with("quantization_config", {{"bits", 4}}), HasSubstr("quantization_config"));
  EXPECT_THAT(with("rope_scaling", {{"type", "dynamic"}}, "qwen2"),
              AllOf(HasSubstr("dynamic"), HasSubstr("--activations")));
  EXPECT_THAT(with("quantization_config", {{"quant_method", "fp8"}}, "gpt-oss"), HasSubstr("fp8"));
  EXPECT_THAT(with("use_bidirectional_attention", "all", "gemma4"), HasSubstr("use_bidirectional_attention"));
  EXPECT_THAT(with("num_kv_shared_layers", 1, "gemma4"), HasSubstr("no earlier block"));
  EXPECT_THAT(with("linear_num_key_heads", 3, "qwen3.5-moe"), HasSubstr("must divide"));
  EXPECT_THAT(with("rope_parameters", {{"short_factor", {1}}}, "phi3"), HasSubstr("one for each pair"));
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
