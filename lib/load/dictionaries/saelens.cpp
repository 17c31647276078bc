#include "load/dictionaries/saelens.hpp"

#include "base/strings.hpp"
#include "engine/codes/codes.hpp"
#include "engine/compute/tensors.hpp"
#include "io/json_parser.hpp"
#include "io/published_paths.hpp"
#include "load/dictionaries/readers.hpp"

namespace mechgraph {
namespace {

using Kind = DictionaryConfig::Kind;
using Normalization = DictionaryConfig::Normalization;

/// The old layout has two names for some keys.
std::string_view key_in(const JsonFields& fields, std::string_view key, std::string_view alias) {
  return fields.has(alias) ? alias : key;
}

using Version = std::array<Index, 3>;

/// The version of the SAELens that trained it. The first ones recorded none, and saved the whole config of the
/// training. Unset for a dictionary that was converted from another library.
std::optional<Version> training_version(const JsonFields& metadata) {
  if (!metadata.has("sae_lens_training_version"))
    return metadata.has("l1_coefficient") ? std::optional(Version{}) : std::nullopt;
  const auto text = metadata.get<std::string>("sae_lens_training_version");
  const std::vector<std::string_view> parts = split(text, '.');
  Version version{};
  for (std::size_t i = 0; i < std::min(parts.size(), version.size()); ++i) {
    const std::optional<Index> number = parse_integer(parts[i].substr(0, parts[i].find_first_not_of("0123456789")));
    if (!number) metadata.wrong_value("sae_lens_training_version", "that is no version");
    version[i] = *number;
  }
  return version;
}

/// From 3.12.4 until 6, a training folded its factor into the final weights, and then wrote a config that still asks
/// for it.
void read_input_scale(DictionaryFolder& folder, Version version, StoredWeights& weights) {
  const bool is_stale = version >= Version{3, 12, 4} && version[0] < 6;
  weights.input_scale.reset();
  const auto take = [&](double scale, const std::string& origin) {
    weights.input_scale = scale;
    weights.scale_origin = origin;
  };
  const auto take_none = [&](const std::string& origin) {
    take(1, origin);
    weights.already_scaled = StoredWeights::Scaled::all;
  };
  if (const std::optional<Path> file = folder.find({"activation_scaler.json"})) {
    take(JsonFields(read_json(*file), *file).get<double>("scaling_factor"), *file);
  } else if (is_stale && folder.location().filename().string().starts_with("final_")) {
    if (version >= Version{4, 0, 10}) {
      take_none("the folder's name: a final checkpoint has its factor folded in");
    } else {
      weights.already_scaled = StoredWeights::Scaled::all_but_decoder_bias;
    }
  } else if (const auto store = is_stale ? folder.find({"activations_store_state.safetensors"}) : std::nullopt) {
    // A dry run has no use for the factor.
    if (!std::filesystem::exists(*store)) {
      take(1, *store);
      return;
    }
    const TensorFile state(*store);
    const std::string name = "estimated_norm_scaling_factor";
    if (state.has(name)) {
      take(state.load(name).mean().item<double>(), *store);
    } else {
      take_none(*store);
    }
  }
}

/// A finished training folds the last two into the weights. A checkpoint has them in files of their own.
void read_normalization(DictionaryFolder& folder, const JsonFields& config, Version version,
                        DictionaryDescription& found) {
  constexpr std::string_view key = "normalize_activations";
  const Json value = config.has(key) ? config.at(key) : Json("none");
  if (value == "constant_norm_rescale") {
    found.config.normalization = Normalization::constant_norm;
  } else if (value == "layer_norm") {
    found.config.normalization = Normalization::layer_norm;
  } else if (value == "expected_average_only_in" || value == true) {
    read_input_scale(folder, version, found.weights);
  } else if (value == "covariance_whitening") {
    found.weights.whitening = folder.find({"activation_whitening.safetensors"}).value_or("");
    if (found.weights.whitening.empty()) config.wrong_value(key, "the folder has no activation_whitening.safetensors");
  } else if (value != "none" && value != false) {
    config.wrong_value(key, "that is not supported");
  }
}

void read_kind(const JsonFields& config, DictionaryDescription& found) {
  auto architecture = config.get<std::string>("architecture", "standard");
  if (const auto parts = find_in_name(architecture.substr(0, 64), "^(jumprelu_)?(skip_)?transcoder$"); !parts.empty()) {
    architecture = parts[0].empty() ? "standard" : "jumprelu";
    if (!parts[1].empty()) found.weights.skip = "W_skip";
    found.config.d_out = config.integer("d_out", 1, max_features);
    found.config.subtract_decoder_bias = false;
  }
  const std::string_view key = key_in(config, "activation_fn", "activation_fn_str");
  const auto activation = config.get<std::string>(key, "relu");
  if (activation != "relu" && activation != "topk") config.wrong_value(key, "only relu and topk are supported");
  if (config.get("is_transcoder", false))
    config.wrong_value("is_transcoder", "the transcoders of that fork of SAELens are not supported");
  const bool is_batch_topk = architecture == "batchtopk" || architecture == "matryoshka_batchtopk";
  // Old TopK dictionaries call their architecture standard.
  if (architecture == "topk" || (architecture == "standard" && activation == "topk")) {
    const JsonFields arguments = config.object("activation_fn_kwargs");
    found.config.kind = Kind::topk;
    found.config.top_k = (arguments.has("k") ? arguments : config).integer("k", 1, found.config.d_sae);
  } else if (architecture == "jumprelu" || is_batch_topk) {
    found.config.kind = Kind::jumprelu;
    found.weights.threshold = is_batch_topk ? "topk_threshold" : "threshold";
  } else if (architecture == "gated") {
    found.config.kind = Kind::gated;
    found.weights.encoder_bias = "b_mag";
    found.weights.gate_bias = "b_gate";
  } else if (architecture != "standard") {
    config.wrong_value(
        "architecture",
        "only standard, gated, jumprelu, topk, batchtopk, matryoshka_batchtopk and the four transcoders are supported");
  }
  found.weights.rescale_by_decoder_norm =
      (is_batch_topk || found.config.top_k) && config.get("rescale_acts_by_decoder_norm", is_batch_topk);
}

InputSettings read_input(const JsonFields& metadata, bool is_transcoder) {
  for (const char* head : {"hook_head_index", "hook_point_head_index", "hook_head_index_out"}) {
    if (metadata.has(head)) metadata.wrong_value(head, "dictionaries of a single head are not supported");
  }
  // Where both are given, the module is exact: SAELens calls the input of Gemma Scope 2's transcoders hook_mlp_in.
  InputSettings input{.hook = metadata.get<std::string>(
                          key_in(metadata, key_in(metadata, "hook_name", "hook_point"), "hf_hook_name"), "")};
  if (is_transcoder)
    input.output_hook = metadata.get<std::string>(key_in(metadata, "hook_name_out", "hf_hook_name_out"), "");
  if (metadata.has("context_size")) input.context_size = metadata.integer("context_size", 1, max_context_size);
  if (metadata.has("prepend_bos")) input.prepend_bos = metadata.get<bool>("prepend_bos");
  return input;
}

/// Up to 3.19.1, SAELens let TransformerLens centre and fold the model's weights unless it was told not to.
void read_processing(const JsonFields& metadata, std::optional<Version> version, DictionaryDescription& found) {
  const bool is_processed = version && *version <= Version{3, 19, 1} &&
                            metadata.get<std::string>("model_class_name", "HookedTransformer") == "HookedTransformer";
  const JsonFields loading = metadata.object("model_from_pretrained_kwargs");
  if (loading.has("center_writing_weights"))
    found.claims.front().input.center = loading.get<bool>("center_writing_weights");
  if (is_processed) found.claims.push_back({"the default of SAELens up to 3.19.1", {.center = true}});
  found.folding = {loading.get("fold_ln", is_processed), loading.get("fold_value_biases", is_processed)};
  found.is_normalized_hook_ambiguous = !found.folding.norms && found.training.is_null();
}

/// Its list has the arguments of Python's slice(), so a lone number is the stop.
PositionSlice read_positions(const JsonFields& metadata) {
  constexpr std::string_view key = "seqpos_slice";
  const Json list = metadata.get<Json>(key, Json::array());
  std::vector<std::optional<Index>> bounds;
  for (const Json& bound : list) {
    if (!bound.is_null() && (!bound.is_number_integer() || std::abs(bound.get<double>()) > max_context_size))
      metadata.wrong_value(key, "its bounds must be positions");
    bounds.push_back(bound.is_null() ? std::nullopt : std::optional(bound.get<Index>()));
  }
  if (bounds.size() == 1) bounds.insert(bounds.begin(), std::nullopt);
  bounds.resize(std::max<std::size_t>(bounds.size(), 3));
  if (bounds.size() > 3 || bounds[2].value_or(1) < 1)
    metadata.wrong_value(key, "it must be a start, a stop and a positive step");
  return {bounds[0], bounds[1], bounds[2].value_or(1)};
}

TokenFilter read_filter(const JsonFields& metadata) {
  constexpr std::string_view key = "exclude_special_tokens";
  TokenFilter filter{read_positions(metadata)};
  if (metadata.has(key) && metadata.at(key).is_array()) {
    filter.masked_ids = metadata.get<std::set<TokenId>>(key);
  } else {
    filter.masks_special = metadata.get(key, false);
  }
  return filter;
}

}  // namespace

DictionaryDescription read_saelens(DictionaryFolder& folder, const JsonFields& config) {
  const JsonFields metadata = config.has("metadata") ? config.object("metadata") : config;
  DictionaryDescription found{
      .format = "SAELens",
      .origin = config.where(),
      .config = {.d_in = config.integer("d_in", 1, max_features),
                 .d_sae = config.integer("d_sae", 1, max_features),
                 .subtract_decoder_bias = config.get("apply_b_dec_to_input", true)},
      .claims = {{config.where(), InputSettings(), metadata.get<std::string>("model_name", "")}},
      .training = metadata.json().value("mechgraph", Json()),
      .neuronpedia = metadata.get<std::string>("neuronpedia_id", ""),
      .filter = read_filter(metadata)};
  std::string& model = found.claims.front().model;
  if (!found.training.is_null()) model = located_name(model, Path(config.where()).parent_path(), "model.name");
  found.config.skips_outliers = found.training.contains("held_out_outliers");
  read_kind(config, found);
  found.claims.front().input = read_input(metadata, found.config.d_out.has_value());
  const std::optional<Version> version = training_version(metadata);
  read_processing(metadata, version, found);
  read_normalization(folder, config, version.value_or(Version{}), found);
  found.weights.file = folder.file(saelens_weights_file);
  return found;
}

void write_saelens_config(const Target& file, const DictionaryConfig& config, const InputRecipe& recipe, bool has_skip,
                          const std::string& model, const Json& training) {
  // SAELens takes a config without a version for one in the old layout.
  Json metadata{{"sae_lens_version", "6.0.0"},
                {"model_name", relative_name(model, file.path.parent_path())},
                {"hook_name", recipe.hook.name()},
                {"context_size", recipe.context_size},
                {"prepend_bos", recipe.prepend_bos},
                {"model_from_pretrained_kwargs", {{"center_writing_weights", recipe.center}}},
                {"mechgraph", training}};
  if (!recipe.filter.masked_ids.empty()) metadata["exclude_special_tokens"] = recipe.filter.masked_ids;
  if (recipe.output) metadata["hook_name_out"] = recipe.output->name();
  Json json{{"d_in", config.d_in},
            {"d_sae", config.d_sae},
            {"dtype", "float32"},
            {"device", "cpu"},
            {"apply_b_dec_to_input", config.subtract_decoder_bias},
            {"normalize_activations", "none"},
            {"reshape_activations", recipe.hook.point == Hook::Point::z && !recipe.output ? "hook_z" : "none"},
            {"metadata", metadata}};
  if (config.d_out) {
    json.update(
        {{"architecture", has_skip ? "jumprelu_skip_transcoder" : "jumprelu_transcoder"}, {"d_out", *config.d_out}});
  } else if (config.top_k) {
    json.update({{"architecture", "topk"}, {"k", *config.top_k}, {"rescale_acts_by_decoder_norm", false}});
  } else {
    json["architecture"] = "jumprelu";
  }
  write_json(file, json);
}

}  // namespace mechgraph
