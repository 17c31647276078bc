#include "features/dictionary/saelens.hpp"

#include "features/codes/codes.hpp"

namespace mechgraph {
namespace {

using Normalization = DictionaryConfig::Normalization;

/// The old layout has two names for some keys.
std::string_view key_in(const JsonFields& fields, std::string_view key, std::string_view alias) {
  return fields.has(alias) ? alias : key;
}

Normalization read_normalization(const JsonFields& config) {
  constexpr std::string_view key = "normalize_activations";
  const Json value = config.has(key) ? config.at(key) : Json("none");
  if (value == "none" || value == false) return Normalization::none;
  if (value == "constant_norm_rescale") return Normalization::constant_norm;
  if (value == "layer_norm") return Normalization::layer_norm;
  if (value == "expected_average_only_in" || value == true) {
    config.wrong_value(key,
                       "its scaling factor is not in this folder. Load the dictionary with SAELens, which folds the "
                       "factor in, and save it again with save_model");
  }
  config.wrong_value(key, "only none, constant_norm_rescale and layer_norm are supported");
}

std::optional<Index> read_top_k(const JsonFields& config, Index d_sae) {
  const auto architecture = config.get<std::string>("architecture", "standard");
  if (architecture != "standard" && architecture != "topk") {
    config.wrong_value("architecture", "only standard and topk are supported");
  }
  const std::string_view key = key_in(config, "activation_fn", "activation_fn_str");
  const auto activation = config.get<std::string>(key, "relu");
  if (activation != "relu" && activation != "topk") config.wrong_value(key, "only relu and topk are supported");
  // Old TopK dictionaries call their architecture standard.
  if (architecture != "topk" && activation != "topk") return std::nullopt;
  const JsonFields arguments = config.object("activation_fn_kwargs");
  return (arguments.has("k") ? arguments : config).integer("k", 1, d_sae);
}

InputSettings read_input(const JsonFields& metadata) {
  const std::string_view head = key_in(metadata, "hook_head_index", "hook_point_head_index");
  if (metadata.has(head)) metadata.wrong_value(head, "dictionaries of a single head are not supported");
  InputSettings input{.hook = metadata.get<std::string>(key_in(metadata, "hook_name", "hook_point"), "")};
  if (metadata.has("context_size")) input.context_size = metadata.integer("context_size", 1, 1 << 20);
  if (metadata.has("prepend_bos")) input.prepend_bos = metadata.get<bool>("prepend_bos");
  const JsonFields loading = metadata.object("model_from_pretrained_kwargs");
  if (loading.has("center_writing_weights")) input.center = loading.get<bool>("center_writing_weights");
  return input;
}

}  // namespace

SaeLensConfig read_saelens_config(const Path& file) {
  const Json json = read_json(file);
  const JsonFields config(json, file.string());
  const JsonFields metadata = config.has("metadata") ? config.object("metadata") : config;
  const Index d_sae = config.integer("d_sae", 1, max_features);
  return {.dictionary = {.d_in = config.integer("d_in", 1, max_features),
                         .d_sae = d_sae,
                         .top_k = read_top_k(config, d_sae),
                         .normalization = read_normalization(config),
                         .subtract_decoder_bias = config.get("apply_b_dec_to_input", true),
                         .rescale_by_decoder_norm = config.get("rescale_acts_by_decoder_norm", false)},
          .input = read_input(metadata),
          .model = metadata.get<std::string>("model_name", ""),
          .training = metadata.json().value("mechgraph", Json())};
}

void write_saelens_config(const Path& file, const SaeLensConfig& config) {
  const InputRecipe recipe = config.input.recipe();
  // SAELens takes a config without a version for one in the old layout.
  const Json metadata{{"sae_lens_version", "6.0.0"},
                      {"model_name", config.model},
                      {"hook_name", recipe.hook.name()},
                      {"context_size", recipe.context_size},
                      {"prepend_bos", recipe.prepend_bos},
                      {"model_from_pretrained_kwargs", {{"center_writing_weights", recipe.center}}},
                      {"mechgraph", config.training}};
  write_json(file, {{"architecture", "topk"},
                    {"k", config.dictionary.top_k.value_or(config.dictionary.d_sae)},
                    {"d_in", config.dictionary.d_in},
                    {"d_sae", config.dictionary.d_sae},
                    {"dtype", "float32"},
                    {"device", "cpu"},
                    {"apply_b_dec_to_input", true},
                    {"normalize_activations", "none"},
                    {"reshape_activations", "none"},
                    {"rescale_acts_by_decoder_norm", false},
                    {"metadata", metadata}});
}

}  // namespace mechgraph
