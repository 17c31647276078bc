#include "engine/tracing/replacement_model.hpp"

#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "engine/effects/placed_dictionary.hpp"

namespace mechgraph {
namespace {

std::vector<GraphNode> choose_logits(const Tensor& probabilities, const LogitChoice& choice, std::int32_t layer,
                                     std::int32_t position) {
  const std::span<const float> all = elements<float>(probabilities);
  std::vector<LogitTarget> targets = choice.targets;
  if (targets.empty()) {
    const Tensor likeliest = std::get<1>(probabilities.topk(std::min(choice.most, std::ssize(all))));
    for (const TokenId token : to_vector<TokenId>(likeliest)) targets.push_back({token});
  }
  std::ranges::stable_sort(targets, std::greater(), [&](LogitTarget target) { return all[target.token]; });
  std::vector<GraphNode> nodes;
  double sum = 0;
  for (const auto [token, minus] : targets) {
    // A token that the user has chosen keeps some weight, however unlikely it is.
    nodes.push_back({GraphNode::Kind::logit, layer, position, token, std::max(all[token], 1e-20F), minus});
    sum += all[token];
    if (choice.targets.empty() && sum >= choice.probability) break;
  }
  return nodes;
}

}  // namespace

ReplacementModel::ReplacementModel(const Checkpoint& checkpoint, const std::function<TranscoderWeights(Index)>& read,
                                   Device device)
    : architecture_(checkpoint.architecture()),
      device_(std::move(device)),
      transformer_(checkpoint, architecture_.layers(), device_),
      head_(checkpoint, device_),
      position_embedding_(checkpoint.position_embedding()) {
  require_linear_blocks(architecture_);
  head_.move_to_device();
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    blocks_.push_back({FrozenAttention(block, architecture_, layer, device_),
                       Norm(block.mlp_norm, architecture_, device_), Norm(block.mlp_out_norm, architecture_, device_),
                       block.stream_scale});
    transcoders_.emplace_back(checkpoint, read(layer), device_);
  }
}

void ReplacementModel::require_linear_blocks(const Architecture& model) {
  if (std::ranges::any_of(model.blocks, [](const BlockSpec& block) {
        return block.attention() == nullptr || block.attention()->has_gate;
      }))
    bad_input(
        "this model has gated DeltaNets or gated attention, which an attribution graph cannot freeze. `circuit "
        "features` works on it");
}

Index ReplacementModel::weight_bytes(const Architecture& model, const Device& device) {
  require_linear_blocks(model);
  Index frozen = 0;
  for (const BlockSpec& block : model.blocks) frozen += FrozenAttention::weights(*block.attention(), model.d_model);
  return Transformer::weight_bytes(model, model.layers(), device) + frozen * device.traits().weight_bytes +
         model.d_model * model.vocabulary * Index{sizeof(float)};
}

Index ReplacementModel::prompt_bytes(const Architecture& model, Index positions, const Device& device) {
  return positions *
         (Transformer::bytes_per_token(model, positions, device) + Transformer::tape_bytes_per_token(model, positions));
}

Tensor ReplacementModel::target_vectors(const std::vector<GraphNode>& logits) const {
  const std::vector<TokenId> tokens = column(logits, &GraphNode::index);
  const Tensor vectors = logit_vectors({tokens.begin(), tokens.end()});
  for (Index i = 0; i < std::ssize(logits); ++i) {
    if (logits[i].minus >= 0) vectors[i].sub_(logit_vectors({logits[i].minus})[0]);
  }
  return vectors;
}

Tensor ReplacementModel::token_vectors(const PromptTrace& trace) const {
  const Tensor& stream = trace.layers.front().stream;
  if (!position_embedding_.defined()) return stream;
  return stream.sub(position_embedding_.narrow(0, 0, stream.size(0)).to(stream.device()));
}

std::vector<GraphNode> ReplacementModel::find_features(const std::vector<TokenId>& tokens,
                                                       std::vector<PromptTrace::Layer>& layers) const {
  TokenRows rows{tokens, std::vector<Index>(tokens.size())};
  std::iota(rows.positions.begin(), rows.positions.end(), 0);
  std::vector<GraphNode> features;
  for (std::int32_t layer = 0; layer < architecture_.layers(); ++layer) {
    const Transcoder& own = transcoders_[layer];
    PromptTrace::Layer& seen = layers[layer];
    seen.is_read =
        choose_tokens(own.recipe(), own.config(), architecture_.bos, seen.inputs, own.as_target(seen.outputs), rows)
            .is_read;
    seen.is_read.front() = false;
    const SparseCodes codes = own.encode(seen.inputs);
    for (std::int32_t position = 0; position < codes.rows(); ++position) {
      if (!seen.is_read[position]) continue;
      for (const auto [feature, value] : codes[position])
        features.push_back({GraphNode::Kind::feature, layer, position, feature, value});
    }
  }
  return features;
}

PromptTrace ReplacementModel::trace(const std::vector<TokenId>& tokens, const LogitChoice& logits) {
  std::vector<PromptTrace::Layer> layers(architecture_.layers());
  Tape tape;
  Norm::Record record;
  Tensor final_state;
  std::vector<Tap> taps;
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const Transcoder& own = transcoders_[layer];
    PromptTrace::Layer& seen = layers[layer];
    taps.insert(taps.end(), {{{layer, Hook::Point::resid_pre}, [&](const Tensor& x) { seen.stream = x.clone(); }},
                             {own.recipe().hook, [&](const Tensor& x) { seen.inputs = own.as_input(x.clone()); }},
                             {own.recipe().predicted(), [&](const Tensor& x) { seen.outputs = x.clone(); }},
                             {{layer, Hook::Point::resid_post},
                              [&, layer](const Tensor& /*x*/) { tape.blocks[layer].feed_forward.inner = {}; }}});
    if (architecture_.blocks[layer].layer_embedding)
      taps.push_back({{layer, Hook::Point::layer_embedding_out}, [&](const Tensor& x) { seen.embedded = x.clone(); }});
  }
  taps.push_back({{architecture_.layers() - 1, Hook::Point::resid_post},
                  [&](const Tensor& x) { final_state = head_.states(x.slice(0, -1), &record); }});
  transformer_.forward({{0, std::ssize(tokens)}, tokens}, taps, &tape);

  const Tensor predicted = probabilities(final_state)[0].cpu();
  if (!std::isfinite(predicted.sum().item<double>()))
    bad_input("the model gave values that are NaN or infinite. Check its weights");
  AttributionGraph graph(architecture_.layers(), tokens, find_features(tokens, layers),
                         choose_logits(predicted, logits, static_cast<std::int32_t>(architecture_.layers()),
                                       static_cast<std::int32_t>(tokens.size() - 1)));
  return {tokens, std::move(graph), std::move(layers), std::move(tape), record, final_state, predicted};
}

}  // namespace mechgraph
