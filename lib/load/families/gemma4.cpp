// The language model of Gemma 4.

#include <cmath>
#include <numbers>

#include "base/strings.hpp"

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

// The table of embeddings for each block stays on the disk, and each batch reads its rows. What the token's embedding
// adds to a block is the module `post_per_layer_input_norm`.

namespace mechgraph {
namespace {

/// Blocks without a window have larger heads. Newer configs list what differs for each block.
void read_gemma4_heads(Architecture& model, const JsonFields& config) {
  const bool shares_projection = config.get("attention_k_eq_v", false);
  std::map<Index, Json> listed;
  const JsonFields by_layer = config.object("per_layer_config");
  for (const auto& entry : by_layer.json().items()) {
    const std::optional<Index> layer = parse_integer(entry.key());
    if (!layer) by_layer.wrong_value(entry.key(), "its key must be the number of a block");
    listed[*layer] = by_layer.object(entry.key()).json();
  }
  for (Index layer = 0; layer < model.layers(); ++layer) {
    AttentionSpec& attention = *model.blocks[layer].attention();
    if (!attention.window && !config.has("per_layer_config")) {
      attention.d_head = read_size(config, "global_head_dim", 512);
      if (shares_projection) attention.kv_heads = read_size(config, "num_global_key_value_heads", attention.kv_heads);
    }
    const JsonFields own(listed.try_emplace(layer, Json::object()).first->second, config.where());
    for (const auto& entry : own.json().items()) {
      if (entry.key() != "head_dim" && entry.key() != "num_key_value_heads")
        refuse_setting(config, "per_layer_config", "blocks that differ in head_dim and num_key_value_heads");
    }
    attention.d_head = read_size(own, "head_dim", attention.d_head);
    attention.kv_heads = read_size(own, "num_key_value_heads", attention.kv_heads);
    if (attention.heads % attention.kv_heads != 0)
      bad_input("{}: the heads of the keys of block {} do not divide its heads", config.where(), layer);
    attention.values_are_keys = shares_projection && !attention.window;
  }
}

/// The last blocks use the keys and values of the last block before them that has the same window.
void read_shared_keys(Architecture& model, const JsonFields& config) {
  if (!config.has("num_kv_shared_layers")) return;
  const Index first = model.layers() - config.integer("num_kv_shared_layers", 0, model.layers() - 1);
  for (Index layer = first; layer < model.layers(); ++layer) {
    AttentionSpec& attention = *model.blocks[layer].attention();
    Index lender = first - 1;
    while (lender >= 0 && static_cast<const AttentionShape&>(*model.blocks[lender].attention()) != attention) --lender;
    if (lender < 0) config.wrong_value("num_kv_shared_layers", "no earlier block is of the same type");
    attention.keys_from = lender;
    model.blocks[lender].attention()->lends_keys = true;
    if (config.get("use_double_wide_mlp", false)) model.blocks[layer].mlp.value().d_mlp *= 2;
  }
}

Architecture read_gemma4(const JsonFields& config) {
  // With "vision", only the tokens of an image see those after them.
  require_setting(config, "use_bidirectional_attention", "vision");
  const bool is_unified = config.get<std::string>("model_type").starts_with("gemma4_unified");
  AttentionSpec attention = read_grouped_heads(config, 256);
  attention.scale = 1;
  attention.qk_norm = AttentionSpec::QkNorm::each_head;
  attention.normalizes_values = true;
  BlockSpec block{.mixer = attention, .mlp = read_gated_mlp(config), .output_norms = true, .scales_stream = true};
  if (config.get("enable_moe_block", false))
    block.experts.emplace(read_experts(config, "moe_intermediate_size", "top_k_experts")).join =
        ExpertsSpec::Join::normalized;
  if (constexpr std::string_view key = "hidden_size_per_layer_input"; !is_unified && config.get<Index>(key, 256) != 0) {
    require_setting(config, "vocab_size_per_layer_input", config.at("vocab_size"));
    block.layer_embedding.emplace(read_gated_mlp(config)).d_mlp = read_size(config, key, 256);
  }
  Architecture model = read_rms_model(config, block);
  model.tied_unembedding = config.get("tie_word_embeddings", true);
  model.embedding_scale = std::sqrt(model.d_model);
  model.logit_cap = read_limit(config, "final_logit_softcapping", {});
  read_windows(model, config, is_unified ? 1024 : 512, all_but_every(6));
  // Whatever its type, the last block sees the whole text.
  model.blocks.back().attention()->window.reset();
  read_gemma4_heads(model, config);
  if (!config.has("rope_parameters")) bad_input("{} has no rope_parameters", config.where());
  read_rope_by_window(model, config, {.base = 1e6}, {});
  read_shared_keys(model, config);
  return model;
}

BlockWeights gemma4_block(const TensorReader& block, const BlockSpec& spec) {
  const Index d_model = block.d_model();
  BlockWeights weights = llama_block(block, spec);
  weights.stream_scale = block.tensor("layer_scalar", {1}).item<double>();
  if (spec.experts) {
    // The router has a gain of its own, and is folded with it.
    weights.router = block.linear("router.proj", d_model, spec.experts->count);
    weights.router.weight.mul_(block.tensor("router.scale", {d_model}).div(std::sqrt(d_model)).unsqueeze(1));
    weights.dense_norm = block.norm("post_feedforward_layernorm_1");
    weights.experts_norm = block.norm("post_feedforward_layernorm_2");
  }
  if (const std::optional<MlpSpec>& own = spec.layer_embedding) {
    weights.layer_embedding = {block.linear("per_layer_input_gate", d_model, own->d_mlp),
                               block.linear("per_layer_projection", own->d_mlp, d_model)};
    weights.layer_embedding_norm = block.norm("post_per_layer_input_norm");
  }
  return weights;
}

/// With the gain of the experts' norm, and the scale of this one's output, folded in.
MlpWeights gemma4_expert(const TensorReader& block, const ExpertsSpec& spec, Index number) {
  MlpWeights weights = read_expert(block.within("experts"), spec, number);
  const Tensor gain = block.norm("pre_feedforward_layernorm_2").weight.unsqueeze(1);
  weights.in.weight.mul_(gain);
  weights.up.weight.mul_(gain);
  weights.out.weight.mul_(block.tensor("router.per_expert_scale", {spec.count})[number]);
  return weights;
}

/// With the fixed scales of its two terms, and of their sum, folded in.
LayerEmbeddingTable gemma4_table(const TensorReader& reader, const Architecture& model) {
  const Index width = model.layer_embedding_width();
  const Shape shape{model.vocabulary, model.layers() * width};
  LayerEmbeddingTable table{
      reader.linear("per_layer_model_projection", model.d_model, shape[1]),
      reader.norm("per_layer_projection_norm", width), [=](const std::vector<Index>& tokens) {
        return reader.rows("embed_tokens_per_layer.weight", shape, tokens).mul_(std::sqrt(width / 2.0));
      }};
  table.projection.weight.div_(std::sqrt(model.d_model));
  table.norm.weight.div_(std::numbers::sqrt2);
  return table;
}

}  // namespace

ModelFamily gemma4_family() {
  return {.model_types = {"gemma4", "gemma4_text", "gemma4_unified", "gemma4_unified_text"},
          .read = read_gemma4,
          .block = gemma4_block,
          .expert = gemma4_expert,
          .layer_embedding_table = gemma4_table};
}

}  // namespace mechgraph
