#include <ATen/ops/full.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <oneapi/dnnl/dnnl.hpp>
#include "engine/compute/sparsify.hpp"
#include "engine/compute/tiled_encoder.hpp"
#include "engine/dictionary/input_reader.hpp"
#include "engine/dictionary/splicer.hpp"
#include "io/json_parser.hpp"
#include "load/dictionaries/decoder.hpp"
#include "load/dictionaries/weight_files.hpp"
#include "support/tensors.hpp"

namespace mechgraph {
namespace {

Tensor dense(const SparseCodes& codes, Index d_sae) {
  Tensor matrix = at::zeros({codes.rows(), d_sae});
  for (Index row = 0; row < codes.rows(); ++row) {
    EXPECT_TRUE(std::ranges::is_sorted(codes[row], {}, &Activation::feature));
    for (const auto [feature, value] : codes[row]) elements<float>(matrix)[row * d_sae + feature] = value;
  }
  return matrix;
}

TEST(Dictionary, EveryKindAndLayoutEqualsSaeLens) {
  const Path expected = fixture("tiny-sae/expected.safetensors");
  for (const std::string name :
       {"standard", "no-bias", "constant-norm", "topk", "topk-rescaled", "old-standard", "old-topk"}) {
    const Scratch folder;
    folder.copy(fixture("tiny-sae/" + name + ".json"), "cfg.json");
    folder.copy(fixture("tiny-sae/sae_weights.safetensors"), "sae_weights.safetensors");
    const PretrainedDictionary files = locate_dictionary({folder.path()}, {fixture("tiny-gpt2")}, {});
    EXPECT_EQ(files.recipe.hook.name(), "blocks.1.hook_resid_pre");
    EXPECT_EQ(files.recipe.context_size, 32);
    const DecoderRowReader rows(files);
    EXPECT_EQ(rows.reads_whole_decoder(), name == "topk-rescaled");
    EXPECT_TRUE(rows({7, 3}).equal(
        read_weights(files, DictionarySide::decoder).decoder.index_select(0, to_tensor(std::vector<Index>{7, 3}, {}))));
    for (const Device& device : devices()) {
      const Encoded found = load_dictionary(files, device).encode(stored(expected, "inputs").to(torch_device(device)));
      EXPECT_LT(relative_error(dense(found.codes, 600), stored(expected, name + ".codes")), 1e-4) << name;
      EXPECT_NEAR(
          found.reconstruction.explained_variance() / stored(expected, name + ".explained_variance").item<double>(), 1,
          1e-4)
          << name;
    }
  }
}

TEST(Dictionary, ThePapersReleaseIsCentredAndEqualsSaeLensOnRealGpt2) {
  const Scratch folder;
  folder.copy(fixture("gpt2-sae"), "GPT2-Small-SAEs-Reformatted/blocks.6.hook_resid_pre");
  const HubSettings hub = HubSettings::from_environment();
  const PretrainedDictionary dictionary =
      locate_dictionary({folder / "GPT2-Small-SAEs-Reformatted", "blocks.6.hook_resid_pre/"}, {}, hub);
  EXPECT_TRUE(dictionary.recipe.center);
  EXPECT_TRUE(locate_dictionary({fixture("gpt2-sae/cfg.json")}, {}, hub).recipe.center);

  const std::vector<TokenId> with_bos = stored_sequences(fixture("gpt2-expected.safetensors")).values;
  Ragged<TokenId> document;
  document.push_back(std::span(with_bos).subspan(1));
  const Tensor expected = stored(fixture("gpt2-sae/expected.safetensors"), "codes").flatten();
  const auto encode = [&](const Ragged<TokenId>& documents, const Device& device) {
    const Dictionary loaded = load_dictionary(dictionary, device);
    return InputReader(*dictionary.model.checkpoint(), {dictionary.recipe}, {device})
        .encode(documents, std::vector<Index>{0}, PassDictionaries({&loaded, 1}))[0];
  };
  for (const Precision precision : {Precision::fp32, Precision::bf16}) {
    const Encoded found = encode(document, {.precision = precision});
    EXPECT_LT(relative_error(dense(found.codes, 48).flatten(), expected), precision == Precision::fp32 ? 1e-4 : 2e-2);
  }

  Ragged<TokenId> documents;
  while (documents.rows() < 3) documents.push_back(document[0]);
  const Encoded found = encode(documents, accelerator());
  EXPECT_LT(relative_error(dense(found.codes, 48).flatten(), expected.repeat(documents.rows())), 1e-4);
}

TEST(Dictionary, EveryPublishedFormatEqualsItsOwnLibrary) {
  const SafetensorsFile expected(fixture("published/expected.safetensors"));
  ASSERT_EQ(expected.tensors().size(), 2 * 19U);
  const Tensor inputs = stored(fixture("tiny-sae/expected.safetensors"), "inputs");
  for (const auto& [key, info] : expected.tensors()) {
    if (!key.ends_with(":codes")) continue;
    const std::string name = key.substr(0, key.find(':'));
    const DictionaryFiles files = locate_dictionary_files({fixture("published"), name}, {});
    for (const Device& device : devices()) {
      const Encoded found = load_dictionary(files, device).encode(inputs.to(torch_device(device)));
      EXPECT_GT(found.codes.total(), 9) << name;
      EXPECT_LT(relative_error(dense(found.codes, 24), stored(expected.path(), key)), 1e-5) << name;
      EXPECT_NEAR(found.reconstruction.squared_error / stored(expected.path(), name + ":error").item<double>(), 1, 1e-4)
          << name;
    }
  }
}

Tensor load_both_sides(const DictionaryFiles& files) {
  return read_weights(files, DictionarySide::encoder)
      .encoder.add(read_weights(files, DictionarySide::decoder).decoder.t());
}

TEST(Dictionary, ADamagedArchiveIsRefusedWhereverItIsHit) {
  for (const std::string name :
       {"dictionary-learning/AutoEncoder/ae.pt", "gemma-scope-2b-pt-mlp/layer_1/width_16k/plain/params.npz"}) {
    const Path original = fixture("published/" + name);
    const Scratch folder;
    const Path copy = folder.copy(original.parent_path(), "copy") / original.filename();
    const auto read = [&] { return load_both_sides(locate_dictionary_files({copy}, {})); };
    const Tensor expected = read();
    const std::string bytes = read_file(original);
    for (std::size_t at = 0; at < bytes.size(); at += 61) {
      std::string changed = bytes;
      changed[at] = static_cast<char>(~changed[at]);
      folder.write("copy/" + original.filename().string(), changed);
      try {
        EXPECT_TRUE(read().equal(expected)) << name << " " << at;  // padding, or a date
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr(copy.filename().string()));
      }
    }
  }
}

TEST(Dictionary, EveryReleaseAndTranscoderEqualsItsOwnLibrary) {
  const SafetensorsFile expected(fixture("current/expected.safetensors"));
  Index dictionaries = 0;
  for (const auto& [key, info] : expected.tensors()) {
    if (!key.ends_with(":outputs")) continue;
    const std::string name = key.substr(0, key.find(':'));
    const DictionaryFiles files = locate_dictionary_files({fixture("current/" + name)}, {});
    const Tensor inputs = stored(expected.path(), "inputs").narrow(1, 0, files.config.d_in);
    const Tensor wanted = files.config.d_out ? stored(expected.path(), "targets") : inputs;
    for (const Device& device : devices()) {
      const auto [encoded, error] = load_dictionary(files, device)
                                        .reconstruct(inputs.contiguous().to(torch_device(device)),
                                                     files.config.d_out ? wanted.to(torch_device(device)) : Tensor());
      EXPECT_GT(encoded.codes.total(), 5) << name;
      EXPECT_LT(relative_error(dense(encoded.codes, files.config.d_sae).flatten(),
                               stored(expected.path(), name + ":codes").flatten()),
                1e-5)
          << name;
      const Tensor outputs = stored(expected.path(), key);
      EXPECT_LT(relative_error(error.cpu().add(wanted), outputs), 1e-5) << name;
      const Tensor unexplained = outputs.sub(wanted).square().sum().div(wanted.sub(wanted.mean(0)).square().sum());
      EXPECT_NEAR((1 - encoded.reconstruction.explained_variance()) / unexplained.item<double>(), 1, 1e-4) << name;
    }
    ++dictionaries;
  }
  EXPECT_EQ(dictionaries, 22);
}

TEST(Dictionary, ALayerOfACrossLayerTranscoderEncodesWithoutItsDecodersFile) {
  const Path expected = fixture("current/expected.safetensors");
  const Scratch folder;
  const DictionaryFiles files =
      locate_dictionary_files({folder.copy(fixture("current/cross-layer"), "clt"), "W_enc_0.safetensors"}, {});
  EXPECT_LT(relative_error(to_tensor(read_decoder(files, {}).rows.values, {}),
                           stored(expected, "cross-layer:decoder").flatten()),
            1e-6);
  std::filesystem::remove(folder / "clt/W_dec_0.safetensors");
  const Encoded found = load_dictionary(files, {}).encode(stored(expected, "inputs").narrow(1, 0, 32).contiguous(),
                                                          stored(expected, "targets"));
  EXPECT_LT(relative_error(dense(found.codes, 24), stored(expected, "cross-layer:codes")), 1e-5);
  EXPECT_TRUE(std::isnan(found.reconstruction.explained_variance()));
}

TEST(Dictionary, AFinalCheckpointOfSaeLens4LacksItsFactorOnlyInTheDecodersBias) {
  const Scratch folder;
  const Path copy = folder.copy(fixture("published/saelens/jumprelu"), "final_1000");
  Json config = read_json(copy / "cfg.json");
  config["normalize_activations"] = "expected_average_only_in";
  config["metadata"]["sae_lens_training_version"] = "4.0.9";
  folder.write("final_1000/cfg.json", config.dump());
  const DictionaryFiles plain = locate_dictionary_files({fixture("published/saelens/jumprelu")}, {});
  const DictionaryFiles scaled = locate_dictionary_files({.name = copy, .scale = 4}, {});
  EXPECT_TRUE(load_both_sides(scaled).equal(load_both_sides(plain)));
  EXPECT_TRUE(read_weights(scaled, DictionarySide::decoder)
                  .decoder_bias.mul(4)
                  .equal(read_weights(plain, DictionarySide::decoder).decoder_bias));
}

TEST(InputReader, FoldedHooksOfRealGpt2EqualTransformerLens) {
  const Checkpoint checkpoint = *locate_model({"gpt2"}, HubSettings::from_environment()).checkpoint();
  Ragged<TokenId> document;
  const Ragged<TokenId> text = stored_sequences(fixture("gpt2-expected.safetensors"));
  document.push_back(text[0].first(7));
  const std::vector<InputRecipe> recipes{
      {.hook = {2, Hook::Point::z}, .center = true, .folding = {true, true}},
      {.hook = {2, Hook::Point::mlp_normalized}, .center = true, .folding = {true, true}}};
  Index visits = 0;
  InputReader(checkpoint, recipes, {})
      .read(document, std::array<Index, 2>{0, 1},
            [&](Index member, const Tensor& inputs, const Tensor& /*targets*/, auto /*places*/) {
              EXPECT_LT(relative_error(inputs, stored(fixture("gpt2-folded.safetensors"), recipes[member].hook.name())),
                        1e-4)
                  << member;
              ++visits;
            });
  EXPECT_EQ(visits, 2);
}

TEST(Splicer, EqualsSaeLensOnRealGpt2AndTransformersAtEverySiteOfGemma3) {
  const Json expected = read_json(fixture("spliced.json"));
  ASSERT_EQ(expected["figures"].size(), 6);
  for (const auto& [name, figures] : expected["figures"].items()) {
    const bool is_real = name == "gpt2-sae";
    const PretrainedDictionary found = locate_dictionary(
        {fixture(name)}, {is_real ? "" : fixture("tiny-gemma3").string()}, HubSettings::from_environment());
    Ragged<TokenId> document;
    document.push_back(is_real ? stored_sequences(fixture("gpt2-expected.safetensors")).values
                               : expected["tiny_tokens"].get<std::vector<TokenId>>());
    for (const Device& device : is_real ? std::vector<Device>(1) : devices()) {
      const Dictionary dictionary = load_dictionary(found, device);
      const Json loss = Splicer(*found.model.checkpoint(), {found.recipe}, {device})
                            .measure(document, PassDictionaries({&dictionary, 1}))[0]
                            .loss.scores();
      for (const auto& [key, value] : figures.items())
        EXPECT_NEAR(loss[key].get<double>() / value.get<double>(), 1, 1e-3) << name << " " << key;
    }
  }
}

/// Of the screened encoder, which the tiled one uses only where it pays. Both are checked against a plain product.
SparseCodes checked_codes(const Tensor& weight, const Tensor& bias, const Tensor& inputs, std::optional<Index> k) {
  const SparseCodes expected = sparsify_rows(inputs.mm(weight).add(bias).contiguous(), k);
  SparseCodes screened = ScreenedEncoder(weight, bias, k).encode(inputs);
  for (const SparseCodes& found : {screened, TiledEncoder({weight, bias}, k, Precision::fp32).encode(inputs)}) {
    EXPECT_EQ(column(found.values, &Activation::feature), column(expected.values, &Activation::feature));
    EXPECT_LT(relative_error(dense(found, bias.numel()), dense(expected, bias.numel())), 1e-5);
  }
  return screened;
}

TEST(TiledEncoder, ScreeningLosesNoFeatureEvenWhenEveryRoundingGoesTheSameWay) {
  // On a grid of step 1, the first token and the last feature meet at 16,129 + 63 x 2,500, and in truth 3,105 higher.
  const Tensor worst = at::full({64}, 50.49);
  worst[0] = 127;
  const Tensor weight = normal_tensor({64, 2100}, Random(0, "weight"));
  const Tensor bias = normal_tensor({2100}, Random(0, "bias")).sub(15);
  const Tensor inputs = normal_tensor({300, 64}, Random(0, "inputs"));
  weight.select(1, 2099).copy_(worst);
  inputs[0].copy_(worst);
  bias[2099] = 0.5 - worst.square().sum().item<double>();
  EXPECT_EQ(checked_codes(weight, bias, inputs, std::nullopt)[0].back().feature, 2099);
  EXPECT_EQ(checked_codes(weight, bias, inputs, 4)[0].size(), 4);
}

TEST(TiledEncoder, ScreeningTakesSizesThatFillNoRegister) {
  const Tensor weight = normal_tensor({77, 2103}, Random(2, "weight"));
  EXPECT_GT(
      checked_codes(weight, at::full({2103}, -20.0), normal_tensor({7, 77}, Random(2, "inputs")), std::nullopt).total(),
      70);
}

TEST(TiledEncoder, ScreeningIsExactOnHugeDimensionsZerosAndTies) {
  const Tensor weight = normal_tensor({64, 4100}, Random(1, "weight"));
  const Tensor inputs = normal_tensor({40, 64}, Random(1, "inputs"));
  // The dictionary ignores a dimension that leaves int8 no bits for the others.
  weight[7].zero_();
  weight.select(1, 9).zero_();
  inputs.select(1, 7).fill_(3000);
  inputs[3].zero_();
  checked_codes(weight, at::full({4100}, -20.0), inputs, std::nullopt);
  const SparseCodes codes = checked_codes(weight, at::ones({4100}), inputs, 2);
  EXPECT_THAT(column(std::vector(codes[3].begin(), codes[3].end()), &Activation::feature), testing::ElementsAre(0, 1));
}

TEST(InputReader, CutsRowsAndBatchesWithoutChangingAToken) {
  const PretrainedModel model = locate_model({fixture("tiny-gpt2")}, {});
  const Checkpoint checkpoint = *model.checkpoint();
  Ragged<TokenId> documents;
  Random random(0, "tokens");
  for (const Index length : {1, 15, 16, 4500, 31}) {
    for (Index i = 0; i < length; ++i) documents.values.push_back(static_cast<TokenId>(1 + random.below(399)));
    documents.end_row();
  }
  for (const Index bos : {0, 1}) {
    const InputRecipe recipe{{1, Hook::Point::resid_post}, 16, bos == 1, true};
    const Tensor found = at::zeros({documents.total(), 32});
    Index filled = 0;
    InputReader(checkpoint, {recipe}, {})
        .read(documents, std::array<Index, 1>{0},
              [&](Index /*member*/, const Tensor& batch, const Tensor& /*targets*/, auto /*places*/) {
                found.narrow(0, std::exchange(filled, filled + batch.size(0)), batch.size(0)).copy_(batch);
              });
    Transformer plain(checkpoint, 2, {.torch_name = "cpu"});
    for (Index d = 0; d < documents.rows(); ++d) {
      for (Index at = documents.offsets[d]; at < documents.offsets[d + 1]; at += 16 - bos) {
        const Index length = std::min(16 - bos, documents.offsets[d + 1] - at);
        Ragged<TokenId> row{.values = std::vector<TokenId>(bos, 0)};
        row.push_back(std::span(documents.values).subspan(at, length));
        const Tensor raw = activations_at(plain, row, recipe.hook).slice(0, bos);
        ASSERT_LT(relative_error(found.narrow(0, at, length), raw.sub(raw.mean(1, true))), 1e-5) << at;
      }
    }
  }
}

TEST(InputReader, TheModelSeesMaskedTokensAndNoSecondBos) {
  const PretrainedModel model = locate_model({fixture("tiny-gpt2")}, {});
  const Checkpoint checkpoint = *model.checkpoint();
  const InputRecipe recipe{{1, Hook::Point::resid_post}, 8, true, false, {{.stop = -1}, {7}}};
  const Ragged<TokenId> documents{{0, 8, 10}, {0, 3, 7, 4, 0, 5, 6, 8, 7, 9}};
  Transformer plain(checkpoint, 2, {.torch_name = "cpu"});
  const Tensor whole = activations_at(plain, {{0, 8, 11}, {0, 3, 7, 4, 0, 5, 6, 8, 0, 7, 9}}, recipe.hook);
  InputReader reader(checkpoint, {recipe}, {});
  const std::array<Index, 1> member{0};
  reader.read(documents, member,
              [&](Index /*member*/, const Tensor& inputs, const Tensor& /*targets*/, std::span<const Index> places) {
                EXPECT_LT(
                    relative_error(inputs, whole.index_select(0, to_tensor(std::vector<Index>{1, 3, 4, 5, 6, 10}, {}))),
                    1e-5);
                EXPECT_THAT(places, ElementsAre(1, 3, 4, 5, 6, 9));
              });
  const Dictionary always_on({.d_in = 32, .d_sae = 1},
                             {at::zeros({32, 1}), at::ones({1}), at::zeros({1, 32}), at::zeros({32})}, {});
  const Encoded encoded = reader.encode(documents, member, PassDictionaries({&always_on, 1}))[0];
  EXPECT_THAT(encoded.codes.offsets, ElementsAre(0, 0, 1, 1, 2, 3, 4, 5, 5, 5, 6));
  EXPECT_EQ(encoded.masked, 4);
}

TEST(Dictionary, AnOutlierHasCodesButIsLeftOutOfTheExplainedVariance) {
  const Tensor weights = normal_tensor({8, 16}, Random(0, "weights"));
  const Dictionary dictionary({.d_in = 8, .d_sae = 16},
                              {weights, at::zeros({16}), weights.t().contiguous(), at::zeros({8})}, {});
  const Tensor inputs = normal_tensor({40, 8}, Random(0, "inputs"));
  inputs[0] *= 100;
  const Encoded found = dictionary.encode(inputs);
  EXPECT_GT(found.codes.range(0).size(), 0);
  EXPECT_EQ(found.reconstruction.tokens, 39);
  EXPECT_NEAR(found.reconstruction.explained_variance(),
              dictionary.encode(inputs.slice(0, 1)).reconstruction.explained_variance(), 1e-4);
}

TEST(Transformer, KeepsNoKernelsOfEarlierBatches) {
  const PretrainedModel model = locate_model({fixture("tiny-gpt2")}, {});
  dnnl::set_primitive_cache_capacity(1024);
  Transformer transformer(*model.checkpoint(), 1, {});
  activations_at(transformer, {{0, 3}, {1, 2, 3}}, {0, Hook::Point::resid_post});
  EXPECT_LE(dnnl::get_primitive_cache_capacity(), 32);
}

}  // namespace
}  // namespace mechgraph
