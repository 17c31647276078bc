#include "features/formats/dictionary_set.hpp"
#include "features/formats/locate.hpp"
#include "features/formats/releases.hpp"
#include "io/json_parser.hpp"
#include "io/set_file.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

class Formats : public testing::Test {
 protected:
  /// A copy of a published fixture, with one value of its config changed.
  Path changed(const std::string& name, const std::string& pointer, const Json& value,
               const std::string& as = "copy") const {
    std::filesystem::remove_all(folder / as);
    const Path copy = folder.copy(fixture("published/" + name), as);
    const Path file = copy / (name.starts_with("dictionary-learning") ? "config.json" : "cfg.json");
    Json config = read_json(file);
    config[Json::json_pointer(pointer)] = value;
    write_json(file, config);
    return copy;
  }

  static PretrainedDictionary located(const DictionarySettings& settings, const std::string& family = "gpt2") {
    return locate_dictionary(settings, {fixture("tiny-" + family)}, {});
  }
  static std::string fault(const Path& path) {
    return refusal([&] { located({path}); });
  }

  const Scratch folder;
};

TEST_F(Formats, EachSaysWhatItReads) {
  const auto reads = [](const std::string& name, const std::string& family) {
    DictionaryFiles files = locate_dictionary_files({fixture("published/" + name)}, {});
    const InputRecipe recipe = files.fit_to(read_architecture(fixture("tiny-" + family + "/config.json")));
    return fmt::format("{} {} {}", files.model_name(), recipe.hook.name(), recipe.context_size);
  };
  EXPECT_EQ(reads("saelens/gated", "gpt2"), "tiny blocks.1.hook_resid_post 32");
  EXPECT_EQ(reads("sparsify/layers.1", "neox"), "tiny blocks.1.hook_resid_post 32");
  EXPECT_EQ(reads("sparsify/layers.1.mlp/", "llama"), "tiny blocks.1.hook_mlp_out 32");
  EXPECT_EQ(reads("dictionary-learning/BatchTopKSAE/ae.pt", "neox"), "tiny blocks.1.hook_resid_post 32");
  EXPECT_EQ(reads("gemma-scope-2b-pt-mlp/layer_1/width_16k/plain", "gemma2"),
            "google/gemma-2-2b blocks.1.hook_mlp_out 64");
}

TEST_F(Formats, AHookIsNeverGuessed) {
  EXPECT_THAT(fault(folder.copy(fixture("published/sparsify/layers.1.mlp"), "renamed")), HasSubstr("--sae.hook"));
  EXPECT_THAT(fault(folder.copy(fixture("published/gemma-scope-2b-pt-mlp/layer_1/width_16k/plain"), "moved")),
              HasSubstr("--sae.hook"));
  const std::string name = "dictionary-learning/AutoEncoder";
  EXPECT_THAT(fault(changed(name, "/trainer/submodule_name", nullptr)), HasSubstr("--sae.hook"));
  EXPECT_THAT(fault(changed(name, "/buffer/io", "in")), HasSubstr("--sae.hook"));
  EXPECT_EQ(
      located({changed(name, "/trainer/submodule_name", nullptr, "mlp_out_layer_1/trainer_0")}).recipe.hook.name(),
      "blocks.1.hook_mlp_out");
}

TEST_F(Formats, WhatWouldBeEncodedWronglyIsRefusedByName) {
  const auto with = [&](const std::string& name, const std::string& pointer, const Json& value) {
    return fault(changed(name, pointer, value));
  };
  EXPECT_THAT(with("saelens/jumprelu", "/architecture", "jumprelu_transcoder"), HasSubstr("jumprelu_transcoder"));
  EXPECT_THAT(with("saelens/jumprelu", "/architecture", "standard"), HasSubstr("tensor threshold"));
  EXPECT_THAT(with("saelens/jumprelu", "/d_sae", 25), HasSubstr("[32, 24]"));
  EXPECT_THAT(with("saelens/jumprelu", "/normalize_activations", true), HasSubstr("--sae.scale"));
  EXPECT_THAT(with("saelens/jumprelu", "/normalize_activations", "covariance_whitening"),
              HasSubstr("activation_whitening"));
  EXPECT_THAT(with("saelens/jumprelu", "/normalize_activations", "batch_norm"), HasSubstr("batch_norm"));
  EXPECT_THAT(with("saelens/jumprelu", "/metadata/hook_head_index", 3), HasSubstr("single head"));
  EXPECT_THAT(with("saelens/scaled", "/activation_fn_str", "tanh-relu"), HasSubstr("tanh-relu"));
  EXPECT_THAT(with("saelens/scaled", "/activation_fn", "topk"), HasSubstr("\"k\" is missing"));
  EXPECT_THAT(with("sparsify/layers.1", "/transcode", true), HasSubstr("transcoders"));
  EXPECT_THAT(with("dictionary-learning/AutoEncoder", "/trainer/dict_class", "CrossCoder"), HasSubstr("CrossCoder"));
  EXPECT_THAT(fault(folder.copy(fixture("published/gemma-scope-2b-pt-mlp/layer_1/width_16k/plain"),
                                "gemma-scope-2b-pt-transcoders")),
              HasSubstr("is a transcoder"));
  EXPECT_THAT(fault(fixture("published/sparsify")), HasSubstr("such as layers.1 or layers.1.mlp"));
}

TEST_F(Formats, APickledObjectIsNotBuilt) {
  folder.copy(fixture("published/dictionary-learning/AutoEncoder/config.json"), "config.json");
  EXPECT_THAT(fault(folder.copy(fixture("published/module.pt"), "ae.pt")), HasSubstr("torch.nn.modules.linear.Linear"));
}

TEST_F(Formats, AModelWithRmsNormsIsCentredOnlyOnRequest) {
  const Path path = changed("saelens/gated", "/metadata/model_from_pretrained_kwargs/center_writing_weights", true);
  EXPECT_TRUE(located({path}).recipe.center);
  EXPECT_FALSE(located({path}, "llama").recipe.center);
  EXPECT_TRUE(located({.name = path, .input = {.center = true}}, "llama").recipe.center);
}

TEST_F(Formats, ReleasesAreFoundByTheirIds) {
  const auto resolved = [](std::string name, std::string id) {
    resolve_release(name, id);
    return name + " " + id;
  };
  EXPECT_EQ(resolved("gpt2-small-res-jb", "blocks.6.hook_resid_pre"),
            "jbloom/GPT2-Small-SAEs-Reformatted blocks.6.hook_resid_pre");
  EXPECT_EQ(resolved("gpt2-small-resid-post-v5-32k", "blocks.5.hook_resid_post"),
            "jbloom/GPT2-Small-OAI-v5-32k-resid-post-SAEs v5_32k_layer_5.pt");
  EXPECT_EQ(resolved("gemma-scope-2b-pt-res-canonical", "layer_12/width_16k/canonical"),
            "google/gemma-scope-2b-pt-res layer_12/width_16k/average_l0_82");
  EXPECT_THAT(refusal([&] { resolved("gpt2-small-mlp-tm", ""); }), HasSubstr("blocks.0.hook_mlp_out"));
}

TEST_F(Formats, AReleaseInTheCacheGetsTheRegistrysScaleAndCentring) {
  const std::string repository = "models--tommmcgrath--gpt2-small-mlp-out-saes/";
  const std::string subfolder = "sae_group_gpt2_blocks.3.hook_mlp_out_24576:v0";
  folder.write(repository + "refs/main", "c0");
  const Path snapshot =
      changed("saelens/jumprelu", "/normalize_activations", true, repository + "snapshots/c0/" + subfolder);
  for (const DictionarySettings& settings : {DictionarySettings{"gpt2-small-mlp-tm", "blocks.3.hook_mlp_out"},
                                             {"tommmcgrath/gpt2-small-mlp-out-saes/" + subfolder},
                                             {snapshot}}) {
    const PretrainedDictionary found =
        locate_dictionary(settings, {fixture("tiny-gpt2")}, {.cache = folder.path(), .offline = true});
    EXPECT_NEAR(found.weights.input_scale.value_or(0), 1.89585, 1e-5);
    EXPECT_TRUE(found.recipe.center);
  }
}

TEST_F(Formats, ThePapersDictionaryHasItsIdOnNeuronpedia) {
  DictionaryDescription description;
  apply_registry("jbloom/GPT2-Small-SAEs-Reformatted/blocks.6.hook_resid_pre", description);
  EXPECT_EQ(description.neuronpedia, "gpt2-small/6-res-jb");
}

TEST(DictionarySet, APatternChoosesAmongAReleasesIdsWithoutTheHub) {
  const std::vector<ChosenDictionary> found =
      find_dictionaries({"gemma-scope-2b-pt-res-canonical"}, {"layer_*/width_16k/canonical"}, "", {.offline = true});
  ASSERT_EQ(found.size(), 26);
  EXPECT_EQ(found[10].subfolder, "layer_10/width_16k/canonical");
  EXPECT_EQ(found[10].member, "layer_10/width_16k/canonical");
}

TEST(DictionarySet, MembersAreNamedApartFromEachOtherAndFromTheSetsOwnFiles) {
  EXPECT_THAT(member_names({"/x/a/", "/y/b"}), ElementsAre("a", "b"));
  EXPECT_THAT(member_names({"/x/a", "/y/A"}), ElementsAre("x/a", "y/A"));
  EXPECT_THAT(member_names({"/x/report", "/x/b"}), ElementsAre("x/report", "x/b"));
  EXPECT_THAT(refusal([] { member_names({"/a", "/a/a"}); }), HasSubstr("a folder of its own"));
}

}  // namespace
}  // namespace mechgraph
