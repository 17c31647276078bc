#include <cmath>

#include "engine/codes/codes.hpp"
#include "engine/compute/tensors.hpp"
#include "load/dictionaries/readers.hpp"
#include "load/dictionaries/saelens.hpp"

namespace mechgraph {
namespace {

/// What both of OpenMOSS's layouts share. The inputs, and a transcoder's targets, were each scaled to a mean length of
/// sqrt(d_model).
DictionaryDescription read_open_moss(const JsonFields& config, const Path& weights, const std::string& model) {
  const auto hook = config.get<std::string>("hook_point_in");
  const auto output_hook = config.get("hook_point_out", hook);
  const bool is_transcoder = output_hook != hook;
  const bool subtracts_bias = config.get("apply_decoder_bias_to_pre_encoder", false);
  if (is_transcoder && subtracts_bias)
    config.wrong_value("apply_decoder_bias_to_pre_encoder", "that is not supported in a transcoder");
  if (config.get<std::string>("act_fn", "jumprelu") != "jumprelu")
    config.wrong_value("act_fn", "only jumprelu is supported");
  if (config.get<std::string>("norm_activation", "dataset-wise") != "dataset-wise")
    config.wrong_value("norm_activation", "only dataset-wise is supported");
  const Index d_in = config.integer("d_model", 1, max_features);
  return {.format = "Llama Scope",
          .origin = config.where(),
          .config = {.kind = DictionaryConfig::Kind::jumprelu,
                     .d_in = d_in,
                     .d_sae = config.has("d_sae") ? config.integer("d_sae", 1, max_features)
                                                  : d_in * config.integer("expansion_factor", 1, max_features / d_in),
                     .subtract_decoder_bias = subtracts_bias,
                     .d_out = is_transcoder ? std::optional(d_in) : std::nullopt},
          .weights = StoredWeights::of_linear_layers(weights, "encoder", "decoder"),
          .claims = {{config.where(), {.hook = hook, .output_hook = is_transcoder ? output_hook : ""}},
                     {"Llama Scope's recipe", usual_rows, model}}};
}

double scale_for_mean_length(const DictionaryDescription& found, double length, const std::string& origin) {
  if (length <= 0) bad_input("{}: dataset_average_activation_norm must be above 0", origin);
  return std::sqrt(found.config.d_in) / length;
}

}  // namespace

DictionaryDescription read_llama_scope(DictionaryFolder& folder, const JsonFields& config) {
  DictionaryDescription found =
      read_open_moss(config, folder.file("checkpoints/final.safetensors"), "meta-llama/Llama-3.1-8B");
  const JsonFields lengths = config.object("dataset_average_activation_norm");
  found.weights.input_scale = scale_for_mean_length(found, lengths.get<double>("in"), config.where());
  found.weights.scale_origin = config.where();
  if (found.config.d_out)
    found.weights.output_scale = scale_for_mean_length(found, lengths.get<double>("out"), config.where());
  found.weights.fixed_threshold = config.get<double>("jump_relu_threshold") * found.weights.input_scale.value_or(1);
  found.weights.threshold_includes_decoder_norm = config.get("sparsity_include_decoder_norm", true);
  return found;
}

DictionaryDescription read_llama_scope_r1(DictionaryFolder& folder, const JsonFields& config) {
  const TensorFile file(folder.file_with_sizes(saelens_weights_file));
  DictionaryDescription found = read_open_moss(config, file.path(), "deepseek-ai/DeepSeek-R1-Distill-Llama-8B");
  StoredWeights& weights = found.weights;
  weights.threshold = "log_jumprelu_threshold";
  weights.is_threshold_logarithm = true;
  weights.threshold_includes_decoder_norm = config.get("sparsity_include_decoder_norm", false);
  const auto scale_at = [&](const std::string& hook) {
    const std::string& length = weights.unused.emplace_back("dataset_average_activation_norm." + hook);
    return scale_for_mean_length(found, file.load(length).mean().item<double>(), file.path());
  };
  const InputSettings& hooks = found.claims.front().input;
  weights.input_scale.reset();
  if (file.has("dataset_average_activation_norm." + hooks.hook)) {
    weights.input_scale = scale_at(hooks.hook);
    weights.scale_origin = file.path();
  }
  if (found.config.d_out) weights.output_scale = scale_at(hooks.output_hook);
  return found;
}

}  // namespace mechgraph
