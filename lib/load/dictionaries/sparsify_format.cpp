#include "engine/codes/codes.hpp"
#include "io/json_parser.hpp"
#include "load/dictionaries/readers.hpp"

namespace mechgraph {

DictionaryDescription read_sparsify(DictionaryFolder& folder, const JsonFields& config) {
  if (config.get("signed", false)) config.wrong_value("signed", "negative activations are not supported");
  const auto activation = config.get<std::string>("activation", "topk");
  if (activation != "topk" && activation != "groupmax")
    config.wrong_value("activation", "only topk and groupmax are supported");

  const Index d_in = config.integer("d_in", 1, max_features);
  const Index d_sae = config.get<Index>("num_latents", 0) != 0
                          ? config.integer("num_latents", 1, max_features)
                          : d_in * config.integer("expansion_factor", 1, max_features / d_in);
  const Index k = config.integer("k", 1, d_sae);
  if (activation == "groupmax" && d_sae % k != 0) config.wrong_value("k", "for groupmax that must divide the latents");
  DictionaryDescription found{
      .format = "sparsify",
      .origin = config.where(),
      .config = {.kind = activation == "topk" ? DictionaryConfig::Kind::topk : DictionaryConfig::Kind::groupmax,
                 .d_in = d_in,
                 .d_sae = d_sae,
                 .top_k = k},
      .weights = {.file = folder.file("sae.safetensors"),
                  .encoder = "encoder.weight",
                  .encoder_bias = "encoder.bias",
                  .is_encoder_transposed = true}};

  // The folder is named after the module whose output it reads, and those of a sweep have /seedN below that.
  const Path location = folder.location();
  const bool is_seed = location.filename().string().starts_with("seed");
  const std::string module = (is_seed ? location.parent_path() : location).filename();
  bool transcodes = config.get("transcode", false);
  found.config.subtract_decoder_bias = !transcodes;
  const std::string above = is_seed ? "../../" : "../";
  if (const std::optional<Path> file = folder.find({above + "config.json", above + "cfg.json"})) {
    const Json json = read_json(*file);
    const JsonFields training(json, *file);
    Claim& claim = found.claims.emplace_back(*file, InputSettings{}, training.get<std::string>("model", ""));
    if (training.has("ctx_len")) claim.input.context_size = training.integer("ctx_len", 1, max_context_size);
    // Until February 2025 only this file said so, and a transcoder subtracted its decoder's bias too.
    if (!config.has("transcode")) transcodes = training.get("transcode", false);
  }
  if (config.get("skip_connection", false)) found.weights.skip = "W_skip";
  if (!found.weights.skip.empty() && !config.get("transcode", true))
    config.wrong_value("skip_connection", "only a transcoder can have one");
  if (transcodes || !found.weights.skip.empty()) found.config.d_out = d_in;
  if (module.find_first_of('.') != std::string::npos || module.starts_with("embed")) {
    found.claims.push_back({"the folder's name", found.config.d_out
                                                     ? InputSettings{.hook = module + ".input", .output_hook = module}
                                                     : InputSettings{.hook = module}});
  }
  found.claims.push_back({"sparsify's defaults", {.context_size = 2048, .center = false}});
  found.starts_as_its_tokenizer = true;
  return found;
}

}  // namespace mechgraph
