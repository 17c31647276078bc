#include "base/strings.hpp"
#include "engine/codes/codes.hpp"
#include "io/json_parser.hpp"
#include "load/dictionaries/readers.hpp"

namespace mechgraph {
namespace {

using Kind = DictionaryConfig::Kind;

void read_class(const JsonFields& trainer, DictionaryConfig& config, StoredWeights& weights) {
  const auto name = trainer.get<std::string>("dict_class");
  weights.unused = {"k", "group_sizes"};
  if (name == "JumpReluAutoEncoder" || name == "MatryoshkaBatchTopKSAE" || name == "BatchTopKSAE") {
    config.kind = Kind::jumprelu;
    config.subtract_decoder_bias = name != "JumpReluAutoEncoder";
    weights.threshold = "threshold";
    if (name != "BatchTopKSAE") return;
  } else if (name == "AutoEncoderTopK") {
    config.kind = Kind::topk;
    config.top_k = trainer.integer("k", 1, config.d_sae);
    weights.unused.emplace_back("threshold");
  } else if (name == "AutoEncoder") {
    weights.decoder_bias = "bias";
    weights.rescale_by_decoder_norm = true;  // as its library loads it
  } else if (name == "AutoEncoderNew") {
    weights.decoder_bias = "decoder.bias";
    config.subtract_decoder_bias = false;
  } else if (name == "GatedAutoEncoder") {
    config.kind = Kind::gated;
    weights.decoder_bias = "decoder_bias";
    weights.gate_bias = "gate_bias";
  } else {
    trainer.wrong_value("dict_class", "that class is not supported");
  }
  weights.encoder = "encoder.weight";
  weights.encoder_bias = config.kind == Kind::gated ? "mag_bias" : "encoder.bias";
  weights.decoder = "decoder.weight";
  weights.is_encoder_transposed = weights.is_decoder_transposed = true;
}

/// The library records a layer, but which of its modules only in a free name such as resid_post_layer_3. Empty if the
/// name does not say.
std::string hook_of(const std::string& name, Index layer, bool reads_input) {
  const auto has = [lowered = lower_case(name)](const char* word) { return lowered.find(word) != std::string::npos; };
  for (const char* point : {"resid_post", "resid_pre", "resid_mid", "mlp_out", "attn_out"}) {
    if (has(point) && !reads_input) return fmt::format("blocks.{}.hook_{}", layer, point);
  }
  return "";
}

}  // namespace

DictionaryDescription read_dictionary_learning(DictionaryFolder& folder) {
  const Path file = folder.file("config.json");
  const Json json = read_json(file);
  const JsonFields config(json, file);
  const JsonFields trainer(config.at("trainer"), config.where() + ", trainer");
  const JsonFields buffer = config.object("buffer");
  const auto io = buffer.get<std::string>("io", "out");
  if (io != "in" && io != "out") buffer.wrong_value("io", "this library's transcoders are not supported");
  DictionaryDescription found{.format = "dictionary_learning",
                              .origin = file,
                              .config = {.d_in = trainer.integer("activation_dim", 1, max_features),
                                         .d_sae = trainer.integer("dict_size", 1, max_features)}};
  found.starts_as_its_tokenizer = true;
  read_class(trainer, found.config, found.weights);
  found.weights.file = folder.file("ae.pt");

  found.claims = {{file, {.center = false}, trainer.get<std::string>("lm_name", "")}, {"the names of its folders"}};
  if (buffer.has("ctx_len")) found.claims[0].input.context_size = buffer.integer("ctx_len", 1, max_context_size);
  const Json given = trainer.json().value("layer", Json());
  if (const std::optional<Index> number = parse_integer(given.is_string() ? given.get<std::string>() : given.dump())) {
    const Index layer = *number;
    const Path location = folder.location();
    found.claims[0].input.hook = hook_of(trainer.get<std::string>("submodule_name", ""), layer, io == "in");
    found.claims[1].input.hook = hook_of(location.parent_path().filename() / location.filename(), layer, io == "in");
  }
  return found;
}

}  // namespace mechgraph
