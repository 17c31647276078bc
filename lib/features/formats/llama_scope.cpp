#include <cmath>

#include "compute/tensors.hpp"
#include "features/codes/codes.hpp"
#include "features/formats/readers.hpp"
#include "features/formats/saelens.hpp"

namespace mechgraph {
namespace {

/// What both of OpenMOSS's layouts share. The inputs were scaled to a mean length of sqrt(d_model).
DictionaryDescription read_open_moss(const JsonFields& config, const Path& weights, const std::string& model) {
  const auto hook = config.get<std::string>("hook_point_in");
  if (config.get("hook_point_out", hook) != hook)
    config.wrong_value("hook_point_out", "OpenMOSS's transcoders are not supported");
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
                     .subtract_decoder_bias = config.get("apply_decoder_bias_to_pre_encoder", false)},
          .weights = StoredWeights::of_linear_layers(weights, "encoder", "decoder"),
          .claims = {{config.where(), {.hook = hook}}, {"Llama Scope's recipe", usual_rows, model}}};
}

void scale_to_mean_length(DictionaryDescription& found, double length, const std::string& origin) {
  if (length <= 0) bad_input("{}: dataset_average_activation_norm must be above 0", origin);
  found.weights.input_scale = std::sqrt(found.config.d_in) / length;
  found.weights.scale_origin = origin;
}

}  // namespace

DictionaryDescription read_llama_scope(DictionaryFolder& folder, const JsonFields& config) {
  DictionaryDescription found =
      read_open_moss(config, folder.file("checkpoints/final.safetensors"), "meta-llama/Llama-3.1-8B");
  scale_to_mean_length(found, config.object("dataset_average_activation_norm").get<double>("in"), config.where());
  found.weights.fixed_threshold = config.get<double>("jump_relu_threshold") * found.weights.input_scale.value_or(1);
  found.weights.threshold_includes_decoder_norm = config.get("sparsity_include_decoder_norm", true);
  return found;
}

DictionaryDescription read_llama_scope_r1(DictionaryFolder& folder, const JsonFields& config) {
  const TensorFile file(folder.file(saelens_weights_file));
  DictionaryDescription found = read_open_moss(config, file.path(), "deepseek-ai/DeepSeek-R1-Distill-Llama-8B");
  StoredWeights& weights = found.weights;
  weights.threshold = "log_jumprelu_threshold";
  weights.is_threshold_logarithm = true;
  weights.threshold_includes_decoder_norm = config.get("sparsity_include_decoder_norm", false);
  weights.input_scale.reset();
  const std::string length = "dataset_average_activation_norm." + found.claims.front().input.hook;
  weights.unused = {length};
  if (file.has(length)) scale_to_mean_length(found, file.load(length).mean().item<double>(), file.path());
  return found;
}

}  // namespace mechgraph
