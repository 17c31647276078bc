#include "engine/model/block.hpp"

namespace mechgraph {

Block::Block(const Checkpoint& checkpoint, Index layer, const BlockWeights& weights, const Device& device,
             Passes passes)
    : layer_(layer),
      is_last_(layer + 1 == checkpoint.architecture().layers()),
      is_parallel_(checkpoint.architecture().blocks[layer].parallel_mlp),
      mixer_norm_(weights.mixer_norm, checkpoint.architecture(), device),
      mixer_out_(weights.mixer_out, device, passes),
      mixer_out_norm_(weights.mixer_out_norm, checkpoint.architecture(), device),
      feed_forward_(checkpoint, layer, weights, device, passes),
      stream_scale_(weights.stream_scale) {
  // Passes with gradients come back to the same batch many times.
  if (passes == Passes::forward) device.ops()->expect_varying_rows();
  const Architecture& model = checkpoint.architecture();
  const BlockSpec& spec = model.blocks[layer];
  mixer_ = std::visit([&](const auto& kind) { return make_mixer(kind, weights, {&model, layer, device, passes}); },
                      spec.mixer);
  if (spec.layer_embedding) layer_embedding_.emplace(*spec.layer_embedding, weights, model, device, passes);
}

Tensor Block::mix(const Tensor& stream, ForwardState& pass, Record* record, const Record* earlier) const {
  using enum Hook::Point;
  const at::ScalarType operand = operand_type(pass.workspace->device);
  const Tensor input = mixer_norm_.for_products(stream, part_of(record, &Record::mixer_norm));
  Tensor heads = mixer_->forward(input.to(operand), pass, part_of(record, &Record::mixer),
                                 earlier == nullptr ? nullptr : earlier->mixer.get());
  if (pass.taps.want({layer_, z})) {
    heads = heads.to(at::kFloat);
    pass.taps.visit({layer_, z}, heads);
    if (pass.taps.are_done()) return {};
  }
  const Tensor output = pass.workspace->output.view(stream.sizes());
  mixer_out_.apply(heads.to(operand), output);
  return through_output_norm(mixer_out_norm_, output, {layer_, attn_unnormed}, {layer_, attn_out}, pass.taps,
                             part_of(record, &Record::mixer_out_norm));
}

void Block::forward(const Tensor& stream, ForwardState& pass, Record* record, const Record* earlier) const {
  using enum Hook::Point;
  PendingTaps& taps = pass.taps;
  if (record != nullptr && earlier != nullptr && pass.frozen.norms) {
    const Tensor& rows = pass.positions;
    *record = {.mixer_norm = earlier->mixer_norm.frozen_at(rows),
               .mixer_out_norm = earlier->mixer_out_norm.frozen_at(rows),
               .feed_forward = {earlier->feed_forward.input_norm.frozen_at(rows),
                                earlier->feed_forward.output_norm.frozen_at(rows)}};
  }
  FeedForward::Record* const of_mlp = part_of(record, &Record::feed_forward);
  const Tensor mixed = mix(stream, pass, record, earlier);
  if (taps.are_done()) return;
  FeedForward::Inputs inputs = is_parallel_ ? feed_forward_.read(stream, taps, of_mlp) : FeedForward::Inputs();
  // The sums with the stream are not folded into the products, since their rounding could then depend on the taps.
  taps.visit({layer_, resid_mid}, stream.add_(mixed));
  if (!is_parallel_ && !taps.are_done()) inputs = feed_forward_.read(stream, taps, of_mlp);
  if (taps.are_done()) return;
  stream.add_(feed_forward_.write(inputs, is_last_ ? pass.read_rows : Tensor(), taps, *pass.workspace, of_mlp));
  if (layer_embedding_) {
    const Tensor added = layer_embedding_->forward(stream, pass.layer_embeddings.select(1, layer_),
                                                   part_of(record, &Record::layer_embedding));
    taps.visit({layer_, layer_embedding_out}, added);
    stream.add_(added);
  }
  if (stream_scale_ != 1) stream.mul_(stream_scale_);
  taps.visit({layer_, resid_post}, stream);
}

Tensor Block::mix_backward(const Record& record, const Tensor& gradient, BackwardState& pass) const {
  using enum Hook::Point;
  Tensor found = back_through_output_norm(mixer_out_norm_, gradient, {layer_, attn_unnormed}, {layer_, attn_out}, pass,
                                          record.mixer_out_norm);
  found = pass.tapped({layer_, z}, found.defined() ? mixer_out_.backward(found) : found);
  if (!found.defined()) return {};
  return mixer_norm_.backward(record.mixer_norm, mixer_->backward(*record.mixer, found, pass), pass.frozen.norms);
}

Tensor Block::backward(const Record& record, Tensor gradient, BackwardState& pass) const {
  using enum Hook::Point;
  gradient = pass.tapped({layer_, resid_post}, gradient);
  if (gradient.defined() && stream_scale_ != 1) gradient = gradient.mul(stream_scale_);
  if (layer_embedding_) {
    const Tensor added = pass.tapped({layer_, layer_embedding_out}, gradient);
    if (added.defined() && !pass.frozen.mlps)
      gradient = sum_of_gradients(gradient, layer_embedding_->backward(record.layer_embedding, added).first);
  }
  const Tensor mlp = feed_forward_.backward(record.feed_forward, gradient, pass);
  if (!is_parallel_) gradient = pass.tapped({layer_, resid_mid}, sum_of_gradients(gradient, mlp));
  return sum_of_gradients(sum_of_gradients(gradient, mix_backward(record, gradient, pass)),
                          is_parallel_ ? mlp : Tensor());
}

}  // namespace mechgraph
