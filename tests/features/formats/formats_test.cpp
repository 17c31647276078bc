#include "io/json_parser.hpp"
#include "io/safetensors.hpp"
#include "io/set_file.hpp"
#include "load/dictionaries/dictionary_set.hpp"
#include "load/dictionaries/locate.hpp"
#include "load/dictionaries/releases.hpp"
#include "load/dictionaries/weight_files.hpp"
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
    const InputRecipe recipe = files.fit_to({fixture("tiny-" + family)}, {});
    return fmt::format("{} {} {}", files.model_name(), recipe.hook.name(), recipe.context_size);
  };
  EXPECT_EQ(reads("saelens/gated", "gpt2"), "tiny blocks.1.hook_resid_post 32");
  EXPECT_EQ(reads("sparsify/layers.1", "neox"), "tiny blocks.1.hook_resid_post 32");
  EXPECT_EQ(reads("sparsify/layers.1.mlp/", "llama"), "tiny blocks.1.hook_mlp_out 32");
  EXPECT_EQ(reads("dictionary-learning/BatchTopKSAE/ae.pt", "neox"), "tiny blocks.1.hook_resid_post 32");
  EXPECT_EQ(reads("gemma-scope-2b-pt-mlp/layer_1/width_16k/plain", "gemma2"),
            "google/gemma-2-2b blocks.1.hook_mlp_out 64");
}

TEST_F(Formats, EachReleaseAndTranscoderSaysWhatItReadsAndPredicts) {
  const auto reads = [](const std::string& name, const std::string& family) {
    DictionaryFiles files = locate_dictionary_files({fixture("current/" + name)}, {});
    const InputRecipe recipe = files.fit_to({fixture("tiny-" + family)}, {});
    return fmt::format("{} {}{}{}", files.model_name(), recipe.hook.name(),
                       recipe.output ? " " + recipe.predicted().name() : "", recipe.center ? " centred" : "");
  };
  EXPECT_EQ(reads("google/gemma-scope-2b-pt-att/layer_1/width_16k/average_l0_1", "gemma2"),
            "google/gemma-2-2b blocks.1.attn.hook_z");
  EXPECT_EQ(reads("google/gemma-scope-2b-pt-res/embedding/width_4k/average_l0_6", "gemma2"),
            "google/gemma-2-2b blocks.0.hook_resid_pre");
  EXPECT_EQ(reads("google/gemma-scope-2b-pt-transcoders/layer_1/width_16k/average_l0_1/params.npz", "gemma2"),
            "google/gemma-2-2b blocks.1.ln2.hook_normalized blocks.1.hook_mlp_out");
  EXPECT_EQ(reads("google/gemma-scope-2-270m-pt/transcoder_all/layer_5_width_16k_l0_big", "gemma3"),
            "google/gemma-3-270m blocks.5.mlp.hook_in blocks.5.hook_mlp_out");
  EXPECT_EQ(reads("fnlp/Llama3_1-8B-Base-LXM-8x/Llama3_1-8B-Base-L1M-8x/checkpoints/final.safetensors", "llama"),
            "meta-llama/Llama-3.1-8B blocks.1.hook_mlp_out");
  EXPECT_EQ(reads("fnlp/Llama-Scope-R1-Distill/tiny/L1R", "llama"),
            "deepseek-ai/DeepSeek-R1-Distill-Llama-8B blocks.1.hook_resid_post");
  EXPECT_EQ(reads("Qwen/SAE-Res-Qwen3-1.7B-Base-W32K-L0_50/layer1.sae.pt", "qwen3"),
            "Qwen/Qwen3-1.7B-Base blocks.1.hook_resid_post");
  EXPECT_EQ(reads("ckkissane/attn-saes-gpt2-small-all-layers/gpt2-small_L1_Hcat_z_tiny.pt", "gpt2"),
            "gpt2-small blocks.1.attn.hook_z");
  EXPECT_EQ(reads("saelens/SkipTranscoder", "gemma2"), "tiny blocks.1.attn.hook_z blocks.1.hook_attn_out");
  for (const std::string name : {"sparsify", "old-sparsify"})
    EXPECT_EQ(reads(name + "/layers.1.mlp", "gemma2"), "tiny blocks.1.mlp.hook_in model.layers.1.mlp");
  EXPECT_EQ(reads("cross-layer/W_enc_1.safetensors", "gemma2"), "tiny blocks.1.hook_resid_mid blocks.1.hook_mlp_out");
  EXPECT_THAT(refusal([&] { reads("saelens/Transcoder", "llama"); }), HasSubstr("takes inputs of width 48"));
}

TEST_F(Formats, GemmaScope2FollowsItsConfig) {
  const Path copy =
      folder.copy(fixture("current/google/gemma-scope-2-270m-pt/transcoder_all/layer_5_width_16k_l0_big"), "moved");
  EXPECT_THAT(fault(copy), HasSubstr("--sae.hook"));
  Json config{{"architecture", "jump_relu"},
              {"model_name", "gemma-v3-270m-pt"},
              {"hf_hook_point_in", "model.layers.3.pre_feedforward_layernorm.output"},
              {"hf_hook_point_out", "model.layers.3.post_feedforward_layernorm.output"}};
  const auto written = [&] { return folder.write("moved/config.json", config.dump()); };
  EXPECT_EQ(locate_dictionary_files({written()}, {}).model_name(), "google/gemma-3-270m");
  EXPECT_EQ(located({copy}, "gemma3").recipe.predicted().name(), "blocks.3.hook_mlp_out");
  config["hf_hook_point_out"] = config["hf_hook_point_in"];
  EXPECT_FALSE(located({written()}, "gemma3").recipe.output);
  config["affine_connection"] = true;
  EXPECT_THAT(fault(written()), HasSubstr("affine_skip_connection"));
}

TEST_F(Formats, ASetOfCircuitTracerMayListFilesOfAnotherRepository) {
  const std::string repository = "models--google--gemma-scope-2b-pt-transcoders/";
  folder.write(repository + "refs/main", "c0");
  folder.copy(fixture("current/google/gemma-scope-2b-pt-transcoders"), repository + "snapshots/c0");
  folder.write("set/config.yaml",
               "model_name: google/gemma-2-2b-it\nmodel_kind: transcoder_set\nfeature_input_hook: ln2.hook_normalized\n"
               "feature_output_hook: hook_mlp_out\ntranscoders:\n- none\n- "
               "hf://google/gemma-scope-2b-pt-transcoders/layer_1/width_16k/average_l0_1/params.npz\n");
  const auto layer = [&](int number) {
    return locate_dictionary_files({folder / "set", fmt::format("layer_{}.safetensors", number)},
                                   {.cache = folder.path(), .offline = true});
  };
  EXPECT_EQ(layer(1).model_name(), "google/gemma-2-2b-it");
  EXPECT_EQ(layer(1).resolved.subfolder, "layer_1/width_16k/average_l0_1");
  EXPECT_THAT(refusal([&] { layer(0); }), HasSubstr("no address"));
  EXPECT_THAT(refusal([&] { layer(2); }), HasSubstr("only 2 transcoders"));
}

TEST_F(Formats, AConfigOfCircuitTracerMakesItsFolderASet) {
  const auto members = [](const std::string& name) {
    return column(find_dictionaries({name}, {}, "", {.offline = true}), &ChosenDictionary::subfolder);
  };
  EXPECT_THAT(members(fixture("current/cross-layer")), ElementsAre("W_enc_0.safetensors", "W_enc_1.safetensors"));
  EXPECT_THAT(members(fixture("current/tracer/config.yaml")), ElementsAre("layer_1.safetensors"));
  folder.copy(fixture("current/google/gemma-scope-2b-pt-transcoders/layer_1/width_16k/average_l0_1"), "set/one");
  const Path config = folder.write("set/config.yaml",
                                   "model_kind: transcoder_set\nfeature_input_hook: mlp.hook_in\nfeature_output_hook: "
                                   "hook_mlp_out\ntranscoders: [hf://a/b/params.npz, one/params.npz]\n");
  for (const Path& name : {folder / "set", folder / "set/layer_*"})
    EXPECT_THAT(members(name), ElementsAre("layer_0.safetensors", "layer_1.safetensors"));
  EXPECT_EQ(located({folder / "set", "layer_1.safetensors"}, "gemma2").recipe.hook.name(), "blocks.1.mlp.hook_in");
  write_file(config, "model_kind: transcoder_set\n");
  EXPECT_THAT(refusal([&] { members(folder / "set"); }), HasSubstr("lists no transcoders"));
}

TEST_F(Formats, ASetOfCircuitTracerMayBeTopK) {
  const Path file =
      folder.copy(fixture("current/mwhanna/qwen3-4b-transcoders/layer_1.safetensors"), "layer_1.safetensors");
  const auto kind_with = [&](const std::string& lines) {
    folder.write("config.yaml",
                 "model_kind: transcoder_set\nfeature_input_hook: mlp.hook_in\nfeature_output_hook: "
                 "hook_mlp_out\nactivation: topk\n" +
                     lines);
    return locate_dictionary_files({file}, {}).config.kind_name();
  };
  EXPECT_EQ(kind_with("k: 4\n"), "TopK transcoder, k = 4");
  EXPECT_THAT(refusal([&] { kind_with(""); }), HasSubstr("\"k\" is missing"));
  EXPECT_THAT(refusal([&] { kind_with("k: 25\n"); }), HasSubstr("has 24 features"));
}

TEST_F(Formats, ATranscoderOfLlamaScopeScalesItsInputAndItsTargetApart) {
  const Path copy = folder.copy(fixture("current/fnlp/Llama3_1-8B-Base-LXM-8x/Llama3_1-8B-Base-L1M-8x"), "L1TC");
  const PretrainedDictionary autoencoder = located({copy}, "llama");
  Json config = read_json(copy / "hyperparams.json");
  config.update({{"hook_point_in", "blocks.1.ln2.hook_normalized"}, {"hook_point_out", "blocks.1.hook_mlp_out"}});
  config["dataset_average_activation_norm"]["out"] = 1.0;  // and 4 for the input
  write_json(copy / "hyperparams.json", config);
  const PretrainedDictionary transcoder = located({copy}, "llama");
  EXPECT_EQ(transcoder.recipe.hook.name(), "blocks.1.ln2.hook_normalized");
  EXPECT_EQ(transcoder.recipe.predicted().name(), "blocks.1.hook_mlp_out");
  const auto ratio = [&](DictionarySide side, Tensor DictionaryWeights::* tensor) {
    return (read_weights(transcoder, side).*tensor).div(read_weights(autoencoder, side).*tensor).mean().item<double>();
  };
  EXPECT_NEAR(ratio(DictionarySide::encoder, &DictionaryWeights::encoder), 1, 1e-6);
  EXPECT_NEAR(ratio(DictionarySide::encoder, &DictionaryWeights::threshold), 1, 1e-6);
  EXPECT_NEAR(ratio(DictionarySide::decoder, &DictionaryWeights::decoder), 0.25, 1e-6);
  EXPECT_NEAR(ratio(DictionarySide::decoder, &DictionaryWeights::decoder_bias), 0.25, 1e-6);
}

TEST_F(Formats, SaeLensCentredUpToVersion3_19_1) {
  const auto is_centred = [&](const Json& version, const std::string& as = "copy") {
    return located({changed("saelens/gated", "/metadata/sae_lens_training_version", version, as)}).recipe.center;
  };
  EXPECT_TRUE(is_centred("3.19.1"));
  EXPECT_TRUE(is_centred("0.7.0"));
  EXPECT_FALSE(is_centred("3.19.2"));
  EXPECT_FALSE(is_centred("6.0.0-rc.5"));
  EXPECT_FALSE(is_centred(nullptr));
  EXPECT_TRUE(is_centred(nullptr, "gpt2-small__res_scl-ajt/2-res_scl-ajt"));
  EXPECT_FALSE(is_centred("3.0.0", "pythia-70m-deduped__res-sm_processed/0-res-sm"));
}

TEST_F(Formats, AFactorThatATrainingFoldedInIsNotAskedForAgain) {
  const auto scale_of = [&](const std::string& version, const std::string& as) {
    const Path copy = changed("saelens/jumprelu", "/metadata/sae_lens_training_version", version, as);
    Json config = read_json(copy / "cfg.json");
    config["normalize_activations"] = "expected_average_only_in";
    write_json(copy / "cfg.json", config);
    return locate_dictionary_files({copy}, {}).weights.input_scale;
  };
  EXPECT_EQ(scale_of("5.11.0", "final_1000"), 1);
  EXPECT_EQ(scale_of("4.0.10", "final_1000"), 1);
  EXPECT_THAT(refusal([&] { located({.name = folder / "final_1000", .scale = 2}); }),
              HasSubstr("Leave out --sae.scale"));
  EXPECT_EQ(scale_of("4.0.9", "final_1000"), std::nullopt);
  EXPECT_EQ(scale_of("3.12.3", "final_1000"), std::nullopt);
  EXPECT_EQ(scale_of("3.0.0", "Mistral-7B-Residual-Stream-SAEs/mistral_7b_layer_8"), 1);
  EXPECT_EQ(scale_of("5.11.0", "1000"), std::nullopt);
  const std::array factor{2.5F};
  write_safetensors(folder / "1000/activations_store_state.safetensors",
                    {{"estimated_norm_scaling_factor", {}, factor}});
  EXPECT_EQ(locate_dictionary_files({folder / "1000"}, {}).weights.input_scale, 2.5);
}

TEST_F(Formats, RowsOfSparsifyAndDictionaryLearningStartAsTheTokenizerDoes) {
  const Path model = folder.copy(fixture("tiny-llama"), "with-bos");
  Json tokenizer = read_json(model / "tokenizer.json");
  tokenizer["post_processor"] = Json::parse(
      R"({"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]})");
  write_json(model / "tokenizer.json", tokenizer);
  for (const std::string name : {"published/sparsify/layers.1", "published/dictionary-learning/AutoEncoder"}) {
    EXPECT_FALSE(located({fixture(name)}, "neox").recipe.prepend_bos);
    EXPECT_TRUE(locate_dictionary({fixture(name)}, {model}, {}).recipe.prepend_bos);
    EXPECT_TRUE(located({.name = fixture(name), .input = {.prepend_bos = true}}, "neox").recipe.prepend_bos);
  }
}

TEST_F(Formats, TheNormalizedHookOfALayerNormIsNeverGuessed) {
  const std::string hook = "blocks.1.ln2.hook_normalized";
  const Path copy = changed("saelens/gated", "/metadata/hook_name", hook);
  EXPECT_THAT(fault(copy), HasSubstr("blocks.1.mlp.hook_in for the second"));
  EXPECT_EQ(located({copy}, "llama").recipe.hook.name(), hook);
  EXPECT_EQ(located({.name = copy, .input = {hook}}).recipe.hook.name(), hook);
}

TEST(Releases, AllAreListedAndSearchedByWholeNumbers) {
  Index dictionaries = 0;
  for (const Release& release : search_releases("")) dictionaries += std::ssize(release.dictionaries);
  EXPECT_EQ(release_names().size(), 170);
  EXPECT_EQ(dictionaries, 13'859);
  const std::vector<Release> found = search_releases("Gemma-3-1B-pt  res-all layer_1 16k");
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(column(found[0].dictionaries, &ReleasedDictionary::place),
              ElementsAre("resid_post_all/layer_1_width_16k_l0_big", "resid_post_all/layer_1_width_16k_l0_small"));
  const auto problem = [](const std::string& name) {
    return refusal([&] { locate_dictionary_files({name}, {.offline = true}); });
  };
  EXPECT_THAT(problem("gpt2-smal-res-jb"), HasSubstr("Did you mean gpt2-small-res-jb?"));
  EXPECT_THAT(problem("gpt2-small-hook-z-kk/blocks.3.hookz"), HasSubstr("Did you mean blocks.3.hook_z?"));
  EXPECT_THAT(problem("temporal-sae-gemma-2-2b/blocks.12.hook_resid_post"), HasSubstr("attends to earlier tokens"));
  for (auto [name, id, place] :
       {std::tuple<std::string, std::string, std::string>{"qwen-scope-3.5-2b-base-w32k-l50", "layer7",
                                                          "Qwen/SAE-Res-Qwen3.5-2B-Base-W32K-L0_50/layer7.sae.pt"},
        {"gpt-oss-20b-andyrdt", "resid_post_layer_3_trainer_0",
         "andyrdt/saes-gpt-oss-20b/resid_post_layer_3/trainer_0"}}) {
    resolve_release(name, id);
    EXPECT_EQ(fmt::format("{}/{}", name, id), place);
  }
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
  EXPECT_THAT(with("saelens/jumprelu", "/architecture", "temporal"), HasSubstr("temporal"));
  EXPECT_THAT(with("saelens/jumprelu", "/architecture", "standard"), HasSubstr("tensor threshold"));
  EXPECT_THAT(with("saelens/jumprelu", "/d_sae", 25), HasSubstr("[32, 24]"));
  EXPECT_THAT(with("saelens/jumprelu", "/normalize_activations", true), HasSubstr("--sae.scale"));
  EXPECT_THAT(with("saelens/jumprelu", "/normalize_activations", "covariance_whitening"),
              HasSubstr("activation_whitening"));
  EXPECT_THAT(with("saelens/jumprelu", "/normalize_activations", "batch_norm"), HasSubstr("batch_norm"));
  EXPECT_THAT(with("saelens/jumprelu", "/metadata/hook_head_index", 3), HasSubstr("single head"));
  EXPECT_THAT(with("saelens/scaled", "/activation_fn_str", "tanh-relu"), HasSubstr("tanh-relu"));
  EXPECT_THAT(with("saelens/scaled", "/activation_fn", "topk"), HasSubstr("\"k\" is missing"));
  EXPECT_THAT(with("sparsify/layers.1", "/skip_connection", true), HasSubstr("only a transcoder"));
  EXPECT_THAT(with("dictionary-learning/AutoEncoder", "/trainer/dict_class", "CrossCoder"), HasSubstr("CrossCoder"));
  EXPECT_THAT(fault(folder.copy(fixture("published/gemma-scope-2b-pt-mlp/layer_1/width_16k/plain"),
                                "gemma-scope-2b-pt-transcoders")),
              HasSubstr("--sae.hook"));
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
