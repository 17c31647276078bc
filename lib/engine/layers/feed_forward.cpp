#include "engine/layers/feed_forward.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/zeros_like.h>

namespace mechgraph {

Tensor through_output_norm(const Norm& norm, Tensor output, Hook unnormed, Hook normed, PendingTaps& taps,
                           Norm::Record* record) {
  if (norm.exists()) {
    taps.visit(unnormed, output);
    output = norm(output, record);
  }
  taps.visit(normed, output);
  return output;
}

Tensor back_through_output_norm(const Norm& norm, Tensor gradient, Hook unnormed, Hook normed, BackwardState& pass,
                                const Norm::Record& record) {
  gradient = pass.tapped(normed, gradient);
  return pass.tapped(unnormed, gradient.defined() ? norm.backward(record, gradient, pass.frozen.norms) : gradient);
}

FeedForward::FeedForward(const Checkpoint& checkpoint, Index layer, const BlockWeights& weights, const Device& device,
                         Passes passes)
    : layer_(layer),
      operand_type_(operand_type(device)),
      input_norm_(weights.mlp_norm, checkpoint.architecture(), device),
      output_norm_(weights.mlp_out_norm, checkpoint.architecture(), device),
      dense_norm_(weights.dense_norm, checkpoint.architecture(), device),
      experts_norm_(weights.experts_norm, checkpoint.architecture(), device) {
  const BlockSpec& spec = checkpoint.architecture().blocks[layer];
  if (spec.mlp) dense_.emplace(*spec.mlp, weights.mlp, device, passes);
  if (spec.experts) experts_.emplace(checkpoint, layer, weights.router, device, passes);
  if (spec.joins(ExpertsSpec::Join::gated)) dense_gate_.emplace(weights.dense_gate, device, passes);
}

FeedForward::Inputs FeedForward::read(const Tensor& stream, PendingTaps& taps, Record* record) const {
  using enum Hook::Point;
  const Tensor own = taps.want({layer_, mlp_stream}) || !input_norm_.exists() ? stream.clone() : stream;
  taps.visit({layer_, mlp_stream}, own);
  Tensor input = input_norm_.for_products(own, part_of(record, &Record::input_norm));
  if (taps.want({layer_, mlp_normalized}) || taps.want({layer_, mlp_in})) input = input.to(at::kFloat);
  Tensor tapped;
  if (input_norm_.exists() && (taps.want({layer_, mlp_normalized}) || experts_norm_.exists())) {
    // Only a tap's change is passed on, so that one that only reads leaves the fused norm's bits.
    const Tensor normalized = record == nullptr ? input_norm_.normalized(own) : record->input_norm.normalized;
    tapped = normalized.clone();
    taps.visit({layer_, mlp_normalized}, tapped);
    input.addcmul_(tapped.sub(normalized), input_norm_.gain());
  }
  taps.visit({layer_, mlp_in}, input);
  const Tensor operand = input.to(operand_type_);
  return {operand, experts_norm_.exists() ? tapped.to(operand_type_) : operand};
}

void FeedForward::apply(const Inputs& inputs, const Tensor& output, Workspace& workspace, Record::Inner* record) const {
  using Inner = Record::Inner;
  if (dense_) dense_->forward(inputs.dense, output, workspace, part_of(record, &Inner::slopes));
  if (!experts_) return;
  const Tensor routed = dense_ ? output.new_empty(output.sizes()) : output;
  experts_->forward(inputs.experts, routed, workspace, part_of(record, &Inner::experts));
  if (!dense_) return;
  if (dense_gate_) {
    const Tensor gate = (*dense_gate_)(inputs.dense).sigmoid_();
    output.mul_(gate);
    if (record != nullptr) std::tie(record->gate, record->gated) = std::pair(gate, output.clone());
  }
  output.copy_(dense_norm_(output, part_of(record, &Inner::dense_norm))
                   .add(experts_norm_(routed, part_of(record, &Inner::experts_norm))));
}

Tensor FeedForward::write(const Inputs& inputs, const Tensor& rows, PendingTaps& taps, Workspace& workspace,
                          Record* record) const {
  const Tensor output = workspace.output.view(inputs.dense.sizes());
  if (rows.defined()) {
    const Tensor outputs = output.new_empty({rows.size(0), output.size(1)});
    apply({inputs.dense.index_select(0, rows), inputs.experts.index_select(0, rows)}, outputs, workspace,
          part_of(record, &Record::inner));
    output.zero_().index_copy_(0, rows, outputs);
    if (record != nullptr) record->inner.rows = rows;
  } else {
    apply(inputs, output, workspace, part_of(record, &Record::inner));
  }
  return through_output_norm(output_norm_, output, {layer_, Hook::Point::mlp_unnormed}, {layer_, Hook::Point::mlp_out},
                             taps, part_of(record, &Record::output_norm));
}

FeedForward::Inputs FeedForward::inner_backward(const Record::Inner& record, const Tensor& gradient) const {
  const Tensor own = record.rows.defined() ? gradient.index_select(1, record.rows) : gradient;
  Inputs found;
  if (dense_)
    found.dense = dense_->backward(record.slopes,
                                   dense_gate_ ? own.mul(record.gate) : dense_norm_.backward(record.dense_norm, own));
  if (dense_gate_)
    found.dense.add_(
        dense_gate_->backward(at::linalg_vecdot(own, record.gated).unsqueeze(2).mul_(record.gate.neg().add_(1))));
  if (experts_) found.experts = experts_->backward(record.experts, experts_norm_.backward(record.experts_norm, own));
  if (!experts_norm_.exists()) found = {sum_of_gradients(found.dense, found.experts)};
  for (Tensor* each : {&found.dense, &found.experts}) {
    if (record.rows.defined() && each->defined()) *each = at::zeros_like(gradient).index_copy_(1, record.rows, *each);
  }
  return found;
}

Tensor FeedForward::backward(const Record& record, const Tensor& gradient, BackwardState& pass) const {
  using enum Hook::Point;
  const Tensor d_output = back_through_output_norm(output_norm_, gradient, {layer_, mlp_unnormed}, {layer_, mlp_out},
                                                   pass, record.output_norm);
  const Inputs d_inputs = d_output.defined() && !pass.frozen.mlps ? inner_backward(record.inner, d_output) : Inputs();
  Tensor found = pass.tapped({layer_, mlp_in}, d_inputs.dense);
  found = pass.tapped({layer_, mlp_normalized},
                      sum_of_gradients(found.defined() ? input_norm_.gain_backward(found) : found, d_inputs.experts));
  return pass.tapped(
      {layer_, mlp_stream},
      found.defined() ? input_norm_.normalized_backward(record.input_norm, found, pass.frozen.norms) : found);
}

}  // namespace mechgraph
