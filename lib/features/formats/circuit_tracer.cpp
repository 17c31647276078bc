#include <yaml-cpp/yaml.h>

#include "base/strings.hpp"
#include "features/formats/readers.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// The texts and the lists of texts at the top of config.yaml. The others are left out.
Json read_yaml_config(const Path& file) try {
  Json json = Json::object();
  for (const auto& entry : YAML::Load(read_text_file(file))) {
    const auto key = entry.first.as<std::string>();
    if (entry.second.IsScalar()) json[key] = entry.second.Scalar();
    if (key == "transcoders") json[key] = entry.second.as<std::vector<std::string>>();
  }
  return json;
} catch (const YAML::Exception& error) {
  bad_input("{} is not circuit-tracer's config: {}", file.string(), error.what());
}

/// The kind is "layer" or "W_enc".
std::pair<std::string, std::string> kind_and_layer(const std::string& name) {
  const std::vector<std::string> parts = find_in_name(name, R"(^(layer|W_enc)_(\d+)\.safetensors$)");
  return parts.empty() ? std::pair<std::string, std::string>() : std::pair(parts[0], parts[1]);
}

Claim claim_of_config(const JsonFields& config, const std::string& layer, bool is_cross_layer) {
  const char* const kind = is_cross_layer ? "cross_layer_transcoder" : "transcoder_set";
  if (config.get<std::string>("model_kind") != kind)
    config.wrong_value("model_kind", fmt::format("this file is of a {}", kind));
  if (const auto activation = config.get<std::string>("activation", "relu");
      activation != "relu" && activation != "jump_relu")
    config.wrong_value("activation", "only relu and jump_relu are supported");
  const auto hook = [&](const char* key) { return fmt::format("blocks.{}.{}", layer, config.get<std::string>(key)); };
  return {config.where(),
          {.hook = hook("feature_input_hook"), .output_hook = hook("feature_output_hook")},
          config.get<std::string>("model_name", "")};
}

}  // namespace

std::optional<ListedTranscoder> find_listed_transcoder(DictionaryFolder& folder, const std::string& name) {
  const auto [kind, layer] = kind_and_layer(name);
  const std::optional<Path> file = kind == "layer" ? folder.find({"config.yaml"}) : std::nullopt;
  if (!file) return std::nullopt;
  const Json json = read_yaml_config(*file);
  const JsonFields config(json, *file);
  if (!config.has("transcoders")) return std::nullopt;
  const Claim claim = claim_of_config(config, layer, false);
  const auto listed = config.get<std::vector<std::string>>("transcoders");
  const Index number = parse_integer(layer).value_or(std::ssize(listed));
  if (number >= std::ssize(listed)) bad_input("{} lists only {} transcoders", file->string(), listed.size());
  const std::vector<std::string> parts =
      find_in_name(listed[number].substr(0, 1024), R"(^hf://([^/]+/[^/]+)/([^?]+)(?:\?revision=(.+))?$)");
  if (parts.empty())
    bad_input("{} lists {}, which is no address such as hf://OWNER/NAME/FILE", file->string(), listed[number]);
  return ListedTranscoder{parts[0], parts[1], parts[2], claim};
}

DictionaryDescription read_circuit_tracer(DictionaryFolder& folder, const std::string& name) {
  const auto [kind, layer] = kind_and_layer(name);
  const bool is_cross_layer = kind == "W_enc";
  DictionaryDescription found{.format = "circuit-tracer"};
  if (const std::optional<Path> path = folder.find({"config.yaml"})) {
    found.claims.push_back(claim_of_config(JsonFields(read_yaml_config(*path), *path), layer, is_cross_layer));
  } else if (const auto size = find_in_name(folder.location(), R"(mwhanna\W+qwen3-([\d.]+)b-transcoders)");
             !size.empty()) {
    found.claims.push_back({"the names of its folders",
                            {.hook = fmt::format("blocks.{}.mlp.hook_in", layer), .output_hook = "hook_mlp_out"},
                            fmt::format("Qwen/Qwen3-{}B", size[0])});
  }
  found.claims.push_back({"the default for circuit-tracer", usual_rows});

  const TensorFile file(folder.file(name));
  const std::string suffix = is_cross_layer ? "_" + layer : "";
  StoredWeights& weights =
      found.weights = {file.path(), "W_enc" + suffix, "b_enc" + suffix, "W_dec" + suffix, "b_dec" + suffix, true};
  const std::string threshold = is_cross_layer ? "threshold" + suffix : "activation_function.threshold";
  if (file.has(threshold)) weights.threshold = threshold;
  if (file.has("W_skip")) weights.skip = "W_skip";
  if (is_cross_layer) weights.decoder_file = folder.relative(weights.decoder + ".safetensors");
  found.origin = file.path();
  found.config = config_by_shape(file, weights,
                                 file.has(threshold) ? DictionaryConfig::Kind::jumprelu : DictionaryConfig::Kind::relu);
  found.config.d_out = found.config.d_in;
  found.config.is_cross_layer = is_cross_layer;
  return found;
}

}  // namespace mechgraph
