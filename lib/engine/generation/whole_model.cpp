#include "engine/generation/whole_model.hpp"

#include "engine/dictionary/pass_plan.hpp"

namespace mechgraph {

WholeModel::WholeModel(const Checkpoint& checkpoint, const Device& on)
    : device(beside(checkpoint.architecture(), on)),
      head(Head::for_predictions(checkpoint, device)),
      transformer(checkpoint, checkpoint.architecture().layers(), device) {}

Device WholeModel::beside(const Architecture& model, const Device& on) {
  return on.with(on.budget.less(Transformer::weight_bytes(model, model.layers(), on) + Head::weight_bytes(model, on),
                                "the weights of the whole model"));
}

Index WholeModel::bytes_per_sequence(const Architecture& model, Index length, const Device& on) {
  Index cached = 0;
  for (const BlockSpec& block : model.blocks) {
    const AttentionSpec* attention = block.attention();
    cached += attention == nullptr ? block.mixer_width() : 2 * attention->kv_heads * attention->d_head;
  }
  // Sampling holds the logits, their exponentials and the running sums of those.
  return length * (cached * Index{sizeof(float)} + Transformer::bytes_per_token(model, length, on)) +
         3 * model.vocabulary * Index{sizeof(float)};
}

Index WholeModel::sequences_at_once(const Architecture& model, Index length, const Device& left) {
  return left.budget.rows(bytes_per_sequence(model, length, left), most_sequences);
}

double WholeModel::flop(const Architecture& model, Index length, Index predicted) {
  return static_cast<double>(length) * model.flop_per_token(model.layers(), length) +
         2.0 * static_cast<double>(predicted * model.d_model * model.vocabulary);
}

std::vector<float> WholeModel::losses(const Tensor& stream, const std::vector<Index>& next) const {
  const Tensor tokens = to_tensor(next, device).unsqueeze(1);
  const Tensor found = stream.new_empty(tokens.sizes());
  for (Index first = 0; first < stream.size(0); first += predicted_tokens) {
    const auto part = [&](const Tensor& all) { return all.slice(0, first, first + predicted_tokens); };
    part(found).copy_(head.predict(part(stream)).gather(1, part(tokens)));
  }
  return to_vector<float>(found.neg());
}

Tensor WholeModel::last_stream(const Ragged<TokenId>& sequences, std::vector<Tap> taps,
                               const std::vector<Index>& rows) {
  const Tensor places = to_tensor(rows, device);
  Tensor found;
  taps.push_back({last_hook(), [&](const Tensor& stream) { found = stream.index_select(0, places); }});
  transformer.forward(sequences, taps);
  return found;
}

}  // namespace mechgraph
