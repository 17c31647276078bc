#include "engine/self_check/random_model.hpp"

#include <fmt/format.h>

#include <cmath>

namespace mechgraph {

namespace {

AttentionSpec small_attention(SmallModel kind, Index d_model, Index layer) {
  using enum SmallModel;
  const bool is_modern = kind != gpt2 && kind != gpt_neox;
  const bool is_gemma4 = kind == gemma4 || kind == gemma4_small;
  const Index d_head = d_model / 4 + (kind == gemma4 && layer % 2 == 1 ? 4 : 0);
  AttentionSpec spec{{4, is_modern ? 2 : 4, d_head, 1 / std::sqrt(d_head)}};
  for (Index i = 0; kind != gpt2 && i < d_head / 2; ++i)
    spec.rotary.frequencies.push_back(static_cast<float>(std::pow(1e4, -2.0 * i / d_head)));
  spec.qkv_bias = spec.out_bias = !is_modern || kind == gpt_oss;
  if (kind == llama || kind == qwen3_5 || is_gemma4) spec.qk_norm = AttentionSpec::QkNorm::each_head;
  if (kind == olmo) spec.qk_norm = AttentionSpec::QkNorm::all_heads;
  if (kind == gemma2) spec.cap = 3;
  if ((kind == gemma2 || kind == gpt_oss) && layer % 2 == 0) spec.window = 37;
  if (kind == gpt_oss) spec.rotary.gain = 1.3;
  spec.has_sinks = kind == gpt_oss;
  spec.has_gate = kind == qwen3_5;
  spec.normalizes_values = is_gemma4;
  spec.lends_keys = kind == gemma4_small && layer == 0;
  if (kind == gemma4_small && layer > 0) spec.keys_from = 0;
  return spec;
}

BlockSpec small_block(SmallModel kind, Index d_model, Index layer) {
  using enum SmallModel;
  const bool is_gemma = kind == gemma2 || kind == gemma4 || kind == gemma4_small;
  const bool is_modern = kind != gpt2 && kind != gpt_neox;
  MlpSpec mlp{.d_mlp = 2 * d_model, .is_gated = is_modern, .has_bias = !is_modern || kind == gpt_oss};
  if (kind != gpt2 && !is_gemma) mlp.nonlinearity = is_modern ? Nonlinearity::silu : Nonlinearity::gelu_erf;
  if (kind == gpt_oss) mlp.clamp = {1.5, 1.702};
  BlockSpec block{.mixer = small_attention(kind, d_model, layer),
                  .input_norms = kind != olmo,
                  .output_norms = is_gemma || kind == olmo,
                  .parallel_mlp = kind == gpt_neox,
                  .scales_stream = kind == gemma4 || kind == gemma4_small};
  if (kind != gpt_oss) block.mlp = mlp;
  if (kind == gpt_oss || kind == qwen3_5 || kind == gemma4_small)
    block.experts = {5, 2, true, mlp, is_gemma ? ExpertsSpec::Join::normalized : ExpertsSpec::Join::gated};
  if (kind == qwen3_5 && layer % 2 == 0) block.mixer = DeltaNetSpec{2, 4, d_model / 8, d_model / 4, 4};
  if (kind == gemma4_small) block.layer_embedding.emplace(mlp).d_mlp = 8;
  return block;
}

/// Draws the weights of one part of a model, each from a stream of its own.
struct RandomWeights {
  const Architecture* model;
  std::string place;

  Tensor normal(const std::string& name, const Shape& shape) const {
    return normal_tensor(shape, Random(0, place + name));
  }
  Affine norm(const std::string& name, Index width, bool exists = true) const {
    if (!exists) return {};
    return {normal(name, {width}).mul(0.1).add(1), normal(name + " bias", {width}).mul(model->rms_norm ? 0 : 0.1)};
  }
  Affine linear(const std::string& name, Index in, Index out, bool has_bias = false) const {
    return {normal(name, {in, out}).div(std::sqrt(model->d_model)),
            normal(name + " bias", {out}).mul(has_bias ? 0.1 : 0)};
  }
  MlpWeights mlp(const std::string& name, const MlpSpec& spec) const {
    const Index d = model->d_model;
    return {linear(name + " in", d, spec.d_mlp, spec.has_bias), linear(name + " out", spec.d_mlp, d, spec.has_bias),
            spec.is_gated ? linear(name + " up", d, spec.d_mlp, spec.has_bias) : Affine()};
  }

  void add_mixer(const AttentionSpec& spec, BlockWeights& block) const {
    const bool has_norms = spec.qk_norm != AttentionSpec::QkNorm::none;
    const bool spans_heads = spec.qk_norm == AttentionSpec::QkNorm::all_heads;
    block.attention = {linear("qkv", model->d_model, spec.projected_heads() * spec.d_head, spec.qkv_bias),
                       norm("query norm", (spans_heads ? spec.heads : 1) * spec.d_head, has_norms),
                       norm("key norm", (spans_heads ? spec.kv_heads : 1) * spec.d_head, has_norms && !spec.keys_from),
                       spec.has_gate ? linear("gate", model->d_model, spec.width()) : Affine(),
                       spec.has_sinks ? normal("sinks", {spec.heads}) : Tensor()};
    block.mixer_out = linear("heads", spec.width(), model->d_model, spec.out_bias);
  }
  void add_mixer(const DeltaNetSpec& spec, BlockWeights& block) const {
    block.delta_net = {linear("projections", model->d_model, spec.projected()),
                       normal("convolution", {spec.convolved_tokens, spec.channels()}).mul(0.5),
                       normal("rates", {spec.value_heads}).sub(2).exp(), normal("decay", {spec.value_heads}),
                       norm("gain", spec.d_value).weight};
    block.mixer_out = linear("heads", spec.width(), model->d_model);
  }

  BlockWeights block(const BlockSpec& spec) const {
    const Index d = model->d_model;
    const bool has_two_norms = spec.joins(ExpertsSpec::Join::normalized);
    BlockWeights weights{
        .mixer_norm = norm("mixer norm", d, spec.input_norms),
        .mixer_out_norm = norm("mixer out norm", d, spec.output_norms),
        .mlp_norm = norm("mlp norm", d, spec.input_norms),
        .mlp = spec.mlp ? mlp("mlp", *spec.mlp) : MlpWeights(),
        .router = spec.experts ? linear("router", d, spec.experts->count, spec.experts->each.has_bias) : Affine(),
        .dense_gate = spec.joins(ExpertsSpec::Join::gated) ? linear("dense gate", d, 1) : Affine(),
        .dense_norm = norm("dense norm", d, has_two_norms),
        .experts_norm = norm("experts norm", d, has_two_norms),
        .mlp_out_norm = norm("mlp out norm", d, spec.output_norms),
        .layer_embedding = spec.layer_embedding ? mlp("embedding", *spec.layer_embedding) : MlpWeights(),
        .layer_embedding_norm = norm("embedding norm", d, spec.layer_embedding.has_value()),
        .stream_scale = spec.scales_stream ? 0.7 + 0.1 * normal("scale", {1}).item<double>() : 1};
    std::visit([&](const auto& mixer) { add_mixer(mixer, weights); }, spec.mixer);
    return weights;
  }
};

}  // namespace

Architecture small_architecture(SmallModel kind, Index d_model, Index layers) {
  Architecture model{.d_model = d_model,
                     .vocabulary = 100,
                     .max_positions = 256,
                     .rms_norm = kind != SmallModel::gpt2 && kind != SmallModel::gpt_neox,
                     .learned_positions = kind == SmallModel::gpt2};
  for (Index layer = 0; layer < layers; ++layer) model.blocks.push_back(small_block(kind, d_model, layer));
  return model;
}

Checkpoint random_checkpoint(const Architecture& architecture) {
  const auto model = std::make_shared<const Architecture>(architecture);
  const auto weights_of = [model](std::string place) { return RandomWeights{model.get(), std::move(place)}; };
  const Index d = model->d_model;
  const auto tokens = [=] { return weights_of("").normal("tokens", {model->vocabulary, d}).div(2); };
  const auto table = [=] {
    const Index width = model->layers() * model->layer_embedding_width();
    return LayerEmbeddingTable{weights_of("").linear("projection", d, width),
                               weights_of("").norm("projection norm", model->layer_embedding_width()),
                               [rows = weights_of("").normal("table", {model->vocabulary, width})](
                                   const std::vector<Index>& ids) { return rows.index_select(0, to_tensor(ids, {})); }};
  };
  return {.spec = architecture,
          .token_embedding = tokens,
          .position_embedding =
              [=] {
                return model->learned_positions ? weights_of("").linear("positions", model->max_positions, d).weight
                                                : Tensor();
              },
          .layer_embedding_table = table,
          .block = [=](Index layer) { return weights_of(std::to_string(layer)).block(model->blocks[layer]); },
          .expert =
              [=](Index layer, Index number) {
                return weights_of(std::to_string(layer))
                    .mlp(fmt::format("expert {}", number), model->blocks[layer].experts.value().each);
              },
          .final_norm = [=] { return weights_of("").norm("final norm", d); },
          .unembedding = tokens};
}

Ragged<TokenId> random_sequences(const Architecture& architecture, const std::vector<Index>& lengths) {
  Random random(0, "tokens");
  Ragged<TokenId> sequences;
  for (const Index length : lengths) {
    for (Index i = 0; i < length; ++i)
      sequences.values.push_back(static_cast<TokenId>(1 + random.below(architecture.vocabulary - 1)));
    sequences.end_row();
  }
  return sequences;
}

}  // namespace mechgraph
