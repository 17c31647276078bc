#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "load/dictionaries/readers.hpp"

namespace mechgraph {
namespace {

using Kind = DictionaryConfig::Kind;

/// From a name such as Llama-3.1-8B-Instruct-SAE-l19.pth.
DictionaryDescription read_goodfire(const TensorFile& file, const std::string& name) {
  const std::string suffix = file.has("encoder_linear.weight") ? "_linear" : "";
  DictionaryDescription found{
      .format = "Goodfire",
      .origin = file.path(),
      .weights = StoredWeights::of_linear_layers(file.path(), "encoder" + suffix, "decoder" + suffix),
      .claims = {{"the file's name"}, {"SAELens's defaults", usual_rows}}};
  found.config = config_by_shape(file, found.weights, Kind::relu);
  if (const auto parts = find_in_name(name, R"(^((Llama|DeepSeek)-.*)-SAE-l(\d+)\.pth?$)"); !parts.empty()) {
    found.claims.front().model = (lower_case(parts[1]) == "llama" ? "meta-llama/" : "deepseek-ai/") + parts[0];
    found.claims.front().input.hook = fmt::format("blocks.{}.hook_resid_post", parts[2]);
  }
  return found;
}

/// From a location such as Qwen/SAE-Res-Qwen3-1.7B-Base-W32K-L0_50/layer3.sae.pt.
DictionaryDescription read_qwen_scope(DictionaryFolder& folder, const TensorFile& file, const std::string& layer) {
  DictionaryDescription found{
      .format = "Qwen Scope",
      .origin = file.path(),
      .weights = {.file = file.path(), .is_encoder_transposed = true, .is_decoder_transposed = true},
      .claims = {{"the file's name", {.hook = fmt::format("blocks.{}.hook_resid_post", layer)}}}};
  DictionaryConfig& config = found.config = config_by_shape(file, found.weights, Kind::topk);
  if (const std::optional<Path> path = folder.find({"config.json"})) {
    const Json json = read_json(*path);
    const JsonFields fields(json, *path);
    if (fields.has("k")) config.top_k = fields.integer("k", 1, config.d_sae);
    found.claims.push_back({*path, {}, fields.get<std::string>("base_model", "")});
  }
  if (const auto parts = find_in_name(folder.location(), R"(SAE-Res-([^/]+)-W\d+K-L0_(\d{1,7}))"); !parts.empty()) {
    found.claims.push_back({"the names of its folders", {}, "Qwen/" + parts[0]});
    if (!config.top_k) config.top_k = parse_integer(parts[1]);
  }
  if (config.top_k.value_or(0) < 1 || config.top_k > config.d_sae) {
    bad_input("{}: its k is not known. Put a config.json such as {{\"k\": 50}} beside it", file.path().string());
  }
  found.claims.push_back({"SAELens's defaults", usual_rows});
  return found;
}

/// Kissane and others trained these on TransformerLens's GPT-2, with its weights processed as by default.
DictionaryDescription read_attention_dictionary(const TensorFile& file, const Path& config_file) {
  const Json json = read_json(config_file);
  const JsonFields config(json, config_file);
  DictionaryDescription found{
      .format = "attention-output SAE",
      .origin = config_file,
      .weights = {.file = file.path()},
      .claims = {{config_file,
                  {.hook = config.get<std::string>("act_name")},
                  config.get<std::string>("model_name", "")},
                 {"its release's recipe", {.context_size = 128, .prepend_bos = true, .center = true}, "gpt2-small"}},
      .folding = {.norms = true, .value_biases = true}};
  found.config = config_by_shape(file, found.weights, Kind::relu);
  found.config.subtract_decoder_bias = true;
  return found;
}

}  // namespace

DictionaryDescription read_pickled_dictionary(DictionaryFolder& folder, const std::string& name) {
  const TensorFile file(folder.file_with_sizes(name));
  if (const auto layer = find_in_name(name, R"(^layer(\d+)\.sae\.pt$)"); !layer.empty())
    return read_qwen_scope(folder, file, layer[0]);
  // Other libraries name their tensors so too, and encode in other ways.
  if (file.has("encoder_linear.weight") || !find_in_name(name, R"(-SAE-l(\d+)\.pth?$)").empty())
    return read_goodfire(file, name);
  const std::optional<Path> config = folder.find({Path(name).stem().string() + "_cfg.json"});
  if (config) return read_attention_dictionary(file, *config);
  bad_input(
      "{} does not say how it encodes. Keep the name that it was published under, and any NAME_cfg.json beside it",
      file.path().string());
}

}  // namespace mechgraph
