#include "load/families/family.hpp"

#include <fmt/ranges.h>

#include "load/families/config_keys.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

const std::vector<ModelFamily>& all_families() {
  static const std::vector<ModelFamily> all{gpt2_family(),    gpt_neox_family(), llama_family(),  qwen_family(),
                                            qwen3_5_family(), gemma_family(),    gemma4_family(), olmo_family(),
                                            gpt_oss_family(), phi3_family()};
  return all;
}

/// Null if there is none.
const ModelFamily* find_family(const std::string& model_type) {
  const auto found = std::ranges::find_if(all_families(), [&](const ModelFamily& family) {
    return std::ranges::count(family.model_types, model_type) > 0;
  });
  return found == all_families().end() ? nullptr : &*found;
}

/// A multimodal model keeps its language model's settings apart.
Json language_model_of(const JsonFields& config, const ModelFamily& family) {
  Json text = JsonFields(family.defaults, "").object(config.get<std::string>("model_type")).json();
  if (!config.has("text_config")) {
    text.update(config.json());
    return text;
  }
  text.update(config.object("text_config").json());
  text["model_type"] = config.at("model_type");
  if (config.has("tie_word_embeddings")) text["tie_word_embeddings"] = config.at("tie_word_embeddings");
  if (config.has("eos_token_id")) text.emplace("eos_token_id", config.at("eos_token_id"));
  return text;
}

/// Where a config has no BOS, documents were parted by its first EOS.
TokenId bos_in_config(const JsonFields& config, Index vocabulary) {
  const char* const key = !config.has("bos_token_id") && config.has("eos_token_id") ? "eos_token_id" : "bos_token_id";
  const Json& given = config.at(key);
  const Json first{{key, given.is_array() && !given.empty() ? given.front() : given}};
  return static_cast<TokenId>(JsonFields(first, config.where()).integer(key, 0, vocabulary - 1));
}

}  // namespace

Architecture architecture_of(const JsonFields& config) {
  const auto type = config.get<std::string>("model_type");
  const ModelFamily* const family = find_family(type);
  if (family == nullptr) {
    std::vector<std::string> known;
    for (const ModelFamily& each : all_families()) {
      std::ranges::copy_if(each.model_types, std::back_inserter(known),
                           [](const std::string& name) { return !name.ends_with("_text"); });
    }
    refuse_setting(config, "model_type", fmt::to_string(fmt::join(known, ", ")));
  }
  const Json json = language_model_of(config, *family);
  const JsonFields text(json, config.where());
  Architecture model = family->read(text);
  // Weights of another form, and code of the model's own.
  if (family->quantization.empty() ||
      config.object("quantization_config").get<std::string>("quant_method", "") != family->quantization)
    require_setting(config, "quantization_config", nullptr);
  if (!family->may_name_own_code) require_setting(config, "auto_map", nullptr);
  // In a longer text every token turns at other frequencies, so its activations would depend on what comes after it.
  if (const JsonFields rope = rope_settings(text); rope_type_of(rope) == "longrope")
    model.max_positions = first_context_of(text, rope);
  model.family = type;
  for (const Json* settings : {&config.json(), &json}) {
    for (const char* key : {"dtype", "torch_dtype"})
      model.is_stored_in_bf16 |= settings->contains(key) && settings->at(key) == "bfloat16";
  }
  model.vocabulary = read_size(text, "vocab_size");
  model.bos = bos_in_config(text, model.vocabulary);
  return model;
}

const ModelFamily& family_of(const Architecture& model) {
  const ModelFamily* const family = find_family(model.family);
  if (family == nullptr) fail("there is no family of models named \"{}\"", model.family);
  return *family;
}

Checkpoint open_checkpoint(const Architecture& model, const StoredTensors& source) {
  const ModelFamily* const family = &family_of(model);
  const ModuleNames& names = family->names;
  const TensorReader reader(source, family->style, model.d_model, model.rms_norm);
  const auto table = [&](const std::string& module, Index rows) -> std::function<Tensor()> {
    return [=] { return module.empty() ? Tensor() : reader.tensor(module + ".weight", {rows, reader.d_model()}); };
  };
  const auto block = [=](Index layer) { return reader.within(fmt::format("{}.{}", family->names.blocks, layer)); };
  return {
      .spec = model,
      .token_embedding = table(names.token_embedding, model.vocabulary),
      .position_embedding = table(names.position_embedding, model.max_positions),
      .layer_embedding_table = [=] { return family->layer_embedding_table(reader, model); },
      .block = [=](Index layer) { return family->block(block(layer), model.blocks[layer]); },
      .expert = [=](Index layer,
                    Index number) { return family->expert(block(layer), model.blocks[layer].experts.value(), number); },
      .final_norm = [=] { return reader.norm(family->names.final_norm); },
      .unembedding = table(model.tied_unembedding ? names.token_embedding : names.unembedding, model.vocabulary)};
}

}  // namespace mechgraph
