#include "io/json_parser.hpp"
#include "support/plain_model.hpp"
#include "support/tensors.hpp"

namespace mechgraph {
namespace {

class Adapters : public testing::Test {
 protected:
  /// A copy of a fixture that names its base model by an absolute path, with some values of its config changed.
  Path adapter(const std::string& name, const Json& changes = Json::object()) const {
    std::filesystem::remove_all(folder / "adapter");
    const Path copy = folder.copy(fixture("adapters/" + name), "adapter");
    Json config = read_json(copy / adapter_config_file);
    config["base_model_name_or_path"] = fixture(config["base_model_name_or_path"]);
    config.update(changes);
    write_json(copy / adapter_config_file, config);
    return copy;
  }

  /// Of the logits after the last token, against those of peft with the adapter `name`.
  static double error_of(const Path& model, const std::string& name) {
    const Path expected = fixture("adapters/expected.safetensors");
    const Checkpoint checkpoint = *locate_model({model}, {}).checkpoint();
    const PlainModel plain(checkpoint);
    const Tensor stream = plain.run(stored_sequences(expected)[0], [](Hook /*hook*/, const Tensor& x) { return x; });
    return relative_error(plain.logits(plain.final_state(stream)).detach(), stored(expected, name));
  }

  const Scratch folder;
};

TEST_F(Adapters, EachKindOfLoraGivesTheLogitsOfPeft) {
  for (const char* name : {"conv1d", "dora-conv1d", "tied-embedding", "both-embeddings", "rank-stabilized", "patterns",
                           "dora-more-tokens"})
    EXPECT_LT(error_of(adapter(name), name), 1e-4) << name;
  EXPECT_EQ(locate_architecture({adapter("dora-more-tokens")}, {}).vocabulary, 402);
  EXPECT_GT(error_of(fixture("tiny-gpt2"), "conv1d"), 0.1);
}

TEST_F(Adapters, BesideItsBaseModelItIsAppliedAndChangesTheHash) {
  const Path both = adapter("conv1d", {{"base_model_name_or_path", "/gone"}});
  EXPECT_THAT(refusal([&] { locate_model({both}, {}); }), HasSubstr("names the base model \"/gone\""));
  for (const std::string name : {"config.json", "tokenizer.json", "model.safetensors"})
    folder.copy(fixture("tiny-gpt2/" + name), "adapter/" + name);
  EXPECT_LT(error_of(both, "conv1d"), 1e-4);
  EXPECT_NE(locate_model({both}, {}).sha256, locate_model({fixture("tiny-gpt2")}, {}).sha256);
}

TEST_F(Adapters, OnlyTheShardsOfTheNeededBlocksAreOpened) {
  EXPECT_EQ(locate_model({adapter("patterns")}, {}, 1).weights, locate_model({fixture("tiny-llama")}, {}, 1).weights);
}

TEST_F(Adapters, WhatWouldBeMergedWronglyIsRefusedByName) {
  const auto with = [&](const std::string& key, const Json& value) {
    return refusal([&] { locate_model({adapter("patterns", {{key, value}})}, {}); });
  };
  EXPECT_THAT(with("peft_type", "IA3"), AllOf(HasSubstr("IA3"), HasSubstr("merge_and_unload")));
  EXPECT_THAT(with("init_lora_weights", "pissa"), HasSubstr("pissa"));
  EXPECT_THAT(with("alora_invocation_tokens", {1, 2}), HasSubstr("alora_invocation_tokens"));
  EXPECT_THAT(with("alpha_pattern", {{"(", 1}}), HasSubstr("regular expressions"));
  EXPECT_THAT(refusal([&] { locate_model({adapter("tied-embedding", {{"ensure_weight_tying", true}})}, {}); }),
              HasSubstr("only one of the tied"));
  EXPECT_THAT(with("base_model_name_or_path", fixture("tiny-neox")), HasSubstr("Is that its base model?"));
}

TEST(Pretrained, BosIsTheTokenizersWhereTheConfigHasAnother) {
  const Scratch folder;
  const Path model = folder.copy(fixture("tiny-llama"), "model");
  const std::string plain_hash = locate_model({model}, {}).sha256;
  folder.write("model/tokenizer_config.json", R"({"bos_token": {"content": "<s>"}})");
  EXPECT_EQ(locate_model({model}, {}).sha256, plain_hash);

  Json config = read_json(model / "config.json");
  config["bos_token_id"] = 7;
  write_json(model / "config.json", config);
  const PretrainedModel mended = locate_model({model}, {});
  EXPECT_EQ(mended.architecture.bos, 0);
  EXPECT_EQ(locate_architecture({model}, {}).bos, 0);

  folder.write("model/tokenizer_config.json", R"({"bos_token": null})");
  EXPECT_EQ(locate_model({model}, {}).architecture.bos, 7);
  EXPECT_NE(locate_model({model}, {}).sha256, mended.sha256);

  Json tokenizer = read_json(model / "tokenizer.json");
  tokenizer["post_processor"] = Json::parse(R"({"processors": [{}, {"single": [{"SpecialToken": {"id": "<s>"}}]}]})");
  write_json(model / "tokenizer.json", tokenizer);
  EXPECT_EQ(locate_model({model}, {}).architecture.bos, 0);
}

}  // namespace
}  // namespace mechgraph
