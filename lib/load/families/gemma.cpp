// Gemma 1, 2 and 3. Of a multimodal Gemma 3, the language model.

#include <cmath>

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

Architecture read_gemma(const JsonFields& config) {
  require_setting(config, "use_bidirectional_attention", false);
  const auto type = config.get<std::string>("model_type");
  const int generation = type == "gemma" ? 1 : type[5] - '0';
  AttentionSpec attention = read_grouped_heads(config, 256);
  if (generation < 3) attention.rotary = read_one_rope(config, attention.d_head);
  if (generation > 1) attention.scale = 1 / std::sqrt(read_size(config, "query_pre_attn_scalar", 256));
  if (generation == 2) attention.cap = read_limit(config, "attn_logit_softcapping", 50);
  if (generation == 3) attention.qk_norm = AttentionSpec::QkNorm::each_head;
  Architecture model =
      read_rms_model(config, {.mixer = attention, .mlp = read_gated_mlp(config), .output_norms = generation > 1});
  model.tied_unembedding = config.get("tie_word_embeddings", true);
  model.embedding_scale = std::sqrt(model.d_model);
  if (generation == 1) return model;
  model.logit_cap = read_limit(config, "final_logit_softcapping", generation == 2 ? std::optional(30.0) : std::nullopt);
  read_windows(model, config, 4096,
               all_but_every(generation == 2 ? 2 : read_size(config, "sliding_window_pattern", 6)));
  if (generation == 3) {
    require_setting(config, "partial_rotary_factor", 1);
    read_rope_by_window(model, config, {.base = config.get("rope_theta", 1e6)},
                        {.base = config.get("rope_local_base_freq", 10'000.0)});
  }
  return model;
}

}  // namespace

ModelFamily gemma_family() {
  const Json left_out{{"num_attention_heads", 8},
                      {"num_key_value_heads", 4},
                      {"vocab_size", 262'208},
                      {"max_position_embeddings", 131'072},
                      {"bos_token_id", 2}};
  return {.model_types = {"gemma", "gemma2", "gemma3", "gemma3_text"},
          .read = read_gemma,
          .block = llama_block,
          .style = {.gains_less_one = true},
          .defaults = {{"gemma3", left_out}}};
}

}  // namespace mechgraph
