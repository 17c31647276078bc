#include <cmath>
#include <map>

#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "load/dictionaries/readers.hpp"

namespace mechgraph {
namespace {

/// Both generations name their folders after the site and the layer.
InputSettings gemma_scope_hooks(const std::string& site, const Path& location, const std::string& transcoder_input) {
  const std::map<std::string, std::string> points{
      {"res", "hook_resid_post"}, {"mlp", "hook_mlp_out"}, {"att", "attn.hook_z"}, {"tra", transcoder_input}};
  const std::vector<std::string> layer = find_in_name(location, R"(/layer_(\d+))");
  const auto point = points.find(lower_case(site.substr(0, 3)));
  if (layer.empty() || point == points.end()) return {};
  return {.hook = fmt::format("blocks.{}.{}", layer[0], point->second),
          .output_hook = point->first == "tra" ? "hook_mlp_out" : ""};
}

DictionaryDescription read_gemma_scope_weights(const TensorFile& file, const std::string& format) {
  DictionaryDescription found{
      .format = format, .origin = file.path(), .weights = {.file = file.path(), .threshold = "threshold"}};
  if (file.has("w_enc")) found.weights.encoder = "w_enc";
  if (file.has("w_dec")) found.weights.decoder = "w_dec";
  found.config = config_by_shape(file, found.weights, DictionaryConfig::Kind::jumprelu);
  return found;
}

/// From a name such as gemma-v3-270m-pt. Empty stays empty.
std::string gemma_3_id(std::string name) {
  if (name.empty()) return name;
  name = replace_all(replace_all(name, "-v3", "-3"), "270m-pt", "270m");
  return name.find('/') == std::string::npos ? "google/" + name : name;
}

Claim read_gemma_scope_2_config(const Path& file, bool has_skip) {
  const Json json = read_json(file);
  const JsonFields config(json, file);
  if (config.get<std::string>("architecture") != "jump_relu")
    config.wrong_value("architecture", "only jump_relu is supported");
  if (config.get("affine_connection", false) && !has_skip)
    config.wrong_value("affine_connection", "the weights have no affine_skip_connection");
  Claim claim{file,
              {.hook = config.get<std::string>("hf_hook_point_in", "")},
              gemma_3_id(config.get<std::string>("model_name", ""))};
  if (const auto output = config.get<std::string>("hf_hook_point_out", ""); output != claim.input.hook)
    claim.input.output_hook = output;
  return claim;
}

}  // namespace

/// From a location such as google/gemma-scope-2b-pt-res/layer_12/width_16k/average_l0_82.
DictionaryDescription read_gemma_scope(DictionaryFolder& folder) {
  DictionaryDescription found =
      read_gemma_scope_weights(TensorFile(folder.file_with_sizes("params.npz")), "Gemma Scope");
  found.claims = {{"the names of its folders"}, {"Gemma Scope's recipe", usual_rows}};
  const std::vector<std::string> release =
      find_in_name(lower_case(folder.location().string()), R"(gemma-scope-(\w+)-(pt|it)-([a-z]+)(.*))");
  if (release.empty()) return found;
  Claim& claim = found.claims.front();
  claim.model = fmt::format("google/gemma-2-{}{}", release[0], release[1] == "it" ? "-it" : "");
  claim.input = gemma_scope_hooks(release[2], folder.location(), "ln2.hook_normalized");
  if (release[2].starts_with("transcoder")) found.config.d_out = found.config.d_in;
  if (release[3].find("/embedding") != std::string::npos) {
    // It read the embedding before the model scales that.
    claim.input.hook = "blocks.0.hook_resid_pre";
    found.weights.input_scale = 1 / std::sqrt(found.config.d_in);
    found.weights.scale_origin = "Gemma Scope's recipe";
  }
  return found;
}

/// From a location such as google/gemma-scope-2-1b-pt/resid_post/layer_13_width_16k_l0_big.
DictionaryDescription read_gemma_scope_2(DictionaryFolder& folder) {
  const TensorFile file(folder.file_with_sizes("params.safetensors"));
  DictionaryDescription found = read_gemma_scope_weights(file, "Gemma Scope 2");
  if (file.has("affine_skip_connection")) found.weights.skip = "affine_skip_connection";
  found.weights.is_skip_transposed = false;
  if (const std::optional<Path> config = folder.find({"config.json"}))
    found.claims.push_back(read_gemma_scope_2_config(*config, !found.weights.skip.empty()));
  Claim& by_name = found.claims.emplace_back("the names of its folders");
  if (const auto release = find_in_name(folder.location(), R"(gemma-scope-2-(\w+-(?:pt|it)))"); !release.empty())
    by_name.model = gemma_3_id("gemma-3-" + lower_case(release[0]));
  const auto site =
      find_in_name(folder.location().parent_path(), "/(resid_post|mlp_out|attn_out|transcoder)(?:_all)?$");
  if (!site.empty()) by_name.input = gemma_scope_hooks(site[0], folder.location(), "mlp.hook_in");
  const auto predicts = [](const Claim& claim) { return !claim.input.output_hook.empty(); };
  if (!found.weights.skip.empty() || std::ranges::any_of(found.claims, predicts))
    found.config.d_out = found.config.d_in;
  found.claims.push_back({"Gemma Scope's recipe", usual_rows});
  return found;
}

}  // namespace mechgraph
