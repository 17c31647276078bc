#include <yaml-cpp/yaml.h>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/dictionaries/readers.hpp"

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
  const auto hook = [&](const char* key) { return fmt::format("blocks.{}.{}", layer, config.get<std::string>(key)); };
  return {config.where(),
          {.hook = hook("feature_input_hook"), .output_hook = hook("feature_output_hook")},
          config.get<std::string>("model_name", "")};
}

/// None unless the config asks for TopK. The other activations can be told from the tensors.
std::optional<Index> top_k_of(const JsonFields& config, const Path& location) {
  const auto activation = config.get<std::string>("activation", "relu");
  if (activation == "relu" || activation == "jump_relu") return std::nullopt;
  if (activation != "topk") config.wrong_value("activation", "only relu, jump_relu and topk are supported");
  if (config.get<std::string>("model_kind") != "transcoder_set")
    config.wrong_value("activation", "a cross-layer transcoder with TopK is not supported");
  // This set's config has no k, and circuit-tracer knows it by name too.
  if (!config.has("k") && !find_in_name(location, "(crv-8b-instruct-transcoders)").empty()) return 128;
  const Index k = parse_integer(config.get<std::string>("k")).value_or(0);
  if (k < 1) config.wrong_value("k", "it must be a whole number above 0");
  return k;
}

}  // namespace

std::vector<std::string> circuit_tracer_set(Repository& repository, const Path& subfolder) {
  const std::optional<Path> file = DictionaryFolder(repository, subfolder).find({"config.yaml"});
  if (!file || read_file(*file).find("model_kind") == std::string::npos) return {};
  const Json json = read_yaml_config(*file);
  const JsonFields config(json, *file);
  const bool is_cross_layer = config.get<std::string>("model_kind") == "cross_layer_transcoder";
  std::vector<std::string> names;
  if (config.has("transcoders")) {
    if (is_cross_layer)
      bad_input("{} lists cross-layer transcoders of Gemma Scope 2, which are not read", file->string());
    for (std::size_t layer = 0; layer < config.at("transcoders").size(); ++layer)
      names.push_back(fmt::format("layer_{}.safetensors", layer));
  } else if (repository.is_local()) {
    for (const auto& entry : std::filesystem::directory_iterator(file->parent_path()))
      names.push_back(entry.path().filename());
  } else {
    for (const Path path : repository.list()) {
      if (path.parent_path() == subfolder) names.push_back(path.filename());
    }
  }
  const std::string kind = is_cross_layer ? "W_enc" : "layer";
  std::erase_if(names, [&](const std::string& name) { return kind_and_layer(name).first != kind; });
  if (names.empty()) bad_input("{} lists no transcoders, and has no {}_N.safetensors beside it", file->string(), kind);
  std::ranges::sort(names, natural_less);
  return names;
}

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
  const std::optional<Index> top_k = top_k_of(config, folder.location());
  if (!parts.empty()) return ListedTranscoder{parts[0], parts[1], parts[2], claim, top_k};
  // circuit-tracer takes a relative path from the working directory.
  for (const Path& local : {Path(listed[number]), file->parent_path() / listed[number]}) {
    if (std::error_code no_file; folder.is_local() && std::filesystem::is_regular_file(local, no_file))
      return ListedTranscoder{std::filesystem::absolute(local).parent_path(), local.filename(), "", claim, top_k};
  }
  bad_input("{} lists {}, which is no file, and no address such as hf://OWNER/NAME/FILE", file->string(),
            listed[number]);
}

DictionaryDescription read_circuit_tracer(DictionaryFolder& folder, const std::string& name) {
  const auto [kind, layer] = kind_and_layer(name);
  const bool is_cross_layer = kind == "W_enc";
  DictionaryDescription found{.format = "circuit-tracer"};
  std::optional<Index> top_k;
  if (const std::optional<Path> path = folder.find({"config.yaml"})) {
    const Json json = read_yaml_config(*path);
    found.claims.push_back(claim_of_config({json, *path}, layer, is_cross_layer));
    top_k = top_k_of({json, *path}, folder.location());
  } else if (const auto size = find_in_name(folder.location(), R"(mwhanna\W+qwen3-([\d.]+)b-transcoders)");
             !size.empty()) {
    found.claims.push_back({"the names of its folders",
                            {.hook = fmt::format("blocks.{}.mlp.hook_in", layer), .output_hook = "hook_mlp_out"},
                            fmt::format("Qwen/Qwen3-{}B", size[0])});
  }
  found.claims.push_back({"the default for circuit-tracer", usual_rows});

  const TensorFile file(folder.file_with_sizes(name));
  const std::string suffix = is_cross_layer ? "_" + layer : "";
  StoredWeights& weights =
      found.weights = {file.path(), "W_enc" + suffix, "b_enc" + suffix, "W_dec" + suffix, "b_dec" + suffix, true};
  const std::string threshold = is_cross_layer ? "threshold" + suffix : "activation_function.threshold";
  if (file.has(threshold) && !top_k) weights.threshold = threshold;
  if (file.has("W_skip")) weights.skip = "W_skip";
  if (is_cross_layer) weights.decoder_file = folder.relative(weights.decoder + ".safetensors");
  found.origin = file.path();
  found.config = config_by_shape(file, weights,
                                 file.has(threshold) ? DictionaryConfig::Kind::jumprelu : DictionaryConfig::Kind::relu);
  if (top_k) {
    if (*top_k > found.config.d_sae)
      bad_input("{} has {} features, but config.yaml has k = {}", found.origin, found.config.d_sae, *top_k);
    found.config.kind = DictionaryConfig::Kind::topk;
    found.config.top_k = top_k;
  }
  found.config.d_out = found.config.d_in;
  found.config.is_cross_layer = is_cross_layer;
  return found;
}

}  // namespace mechgraph
