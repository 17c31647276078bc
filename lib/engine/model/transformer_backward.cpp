#include <ATen/ops/zeros.h>

#include "base/error.hpp"
#include "engine/model/transformer.hpp"

namespace mechgraph {
namespace {

/// An undefined gradient is one of zeros, which takes no work.
Tensor sum_of(const Tensor& a, const Tensor& b) {
  if (!a.defined()) return b;
  return b.defined() ? a.add(b) : a;
}

}  // namespace

/// One backward pass. No step changes the gradient that it is given, since the branches of a block share theirs.
class Transformer::Backward {
 public:
  Backward(const Transformer& model, const Tape& tape, Index targets, std::span<const Tap> taps, Frozen frozen)
      : model_(&model), tape_(&tape), targets_(targets), taps_(taps), frozen_(frozen) {}

  /// From the gradient of the stream after a block to that before it.
  Tensor through_block(Index layer, Tensor stream) {
    stream = tapped({layer, Point::resid_post}, stream);
    const Tensor mlp = through_mlp(layer, stream);
    const bool is_parallel = model_->architecture_.parallel_mlp;
    if (!is_parallel) stream = tapped({layer, Point::resid_mid}, sum_of(stream, mlp));
    const Tensor attention = through_attention(layer, stream);
    return tapped({layer, Point::resid_pre}, sum_of(sum_of(stream, attention), is_parallel ? mlp : Tensor()));
  }

 private:
  using Point = Hook::Point;

  /// What the taps make of a gradient. After the last tap it is undefined, which ends the work.
  Tensor tapped(Hook hook, Tensor gradient) {
    if (taps_.want(hook)) {
      gradient = gradient.defined() ? gradient.clone()
                                    : at::zeros({targets_, tape_->tokens, hook.width(model_->architecture_)},
                                                torch_device(model_->device_));
      taps_.visit(hook, gradient);
    }
    return taps_.are_done() ? Tensor() : gradient;
  }

  Tensor through_mlp(Index layer, const Tensor& stream) {
    const auto block = [&]() -> const Block& { return model_->blocks_[layer]; };
    const Tape::Block& record = tape_->blocks[layer];
    Tensor gradient = tapped({layer, Point::mlp_out}, stream);
    if (gradient.defined() && model_->architecture_.output_norms)
      gradient = block().mlp_out_norm.backward(record.mlp_out_norm, gradient, frozen_.norms);
    gradient = tapped({layer, Point::mlp_unnormed}, gradient);
    gradient = gradient.defined() && !frozen_.mlps ? block().mlp.backward(record.mlp, gradient) : Tensor();
    gradient = tapped({layer, Point::mlp_in}, gradient);
    if (gradient.defined()) gradient = gradient.mul(block().mlp_norm.gain());
    gradient = tapped({layer, Point::mlp_normalized}, gradient);
    if (gradient.defined()) gradient = block().mlp_norm.normalized_backward(record.mlp_norm, gradient, frozen_.norms);
    return tapped({layer, Point::mlp_stream}, gradient);
  }

  Tensor through_attention(Index layer, const Tensor& stream) {
    const Architecture& model = model_->architecture_;
    const auto block = [&]() -> const Block& { return model_->blocks_[layer]; };
    const Tape::Block& record = tape_->blocks[layer];
    Tensor gradient = tapped({layer, Point::attn_out}, stream);
    if (gradient.defined() && model.output_norms)
      gradient = block().attention_out_norm.backward(record.attention_out_norm, gradient, frozen_.norms);
    gradient = tapped({layer, Point::attn_unnormed}, gradient);
    if (gradient.defined()) gradient = block().attention_out.backward(gradient);
    gradient = tapped({layer, Point::z}, gradient);
    if (!gradient.defined()) return {};

    const Tensor qkv =
        record.attention.value().backward(record.heads, gradient.unflatten(2, {model.heads, -1}), frozen_.attention);
    record.rotary.value().rotate_back(qkv.narrow(2, 0, model.heads + model.kv_heads));
    if (model.qk_norm) {
      const Tensor queries = qkv.narrow(2, 0, model.heads);
      const Tensor keys = qkv.narrow(2, model.heads, model.kv_heads);
      queries.copy_(block().query_norm.backward(record.query_norm, queries, frozen_.norms));
      keys.copy_(block().key_norm.backward(record.key_norm, keys, frozen_.norms));
    }
    return block().attention_norm.backward(record.attention_norm, block().qkv.backward(qkv.flatten(2)), frozen_.norms);
  }

  const Transformer* model_;
  const Tape* tape_;
  Index targets_;
  PendingTaps taps_;
  Frozen frozen_;
};

void Transformer::backward(const Tape& tape, Index targets, std::span<const Tap> taps, Frozen frozen) const {
  if (passes_ != Passes::both) fail("this transformer was loaded without the weights of a backward pass");
  if (taps.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(taps, {}, &Tap::hook);
  if (lowest.hook < tape.first || highest.hook > tape.last) fail("a tap lies outside the pass that the tape holds");
  Backward pass(*this, tape, targets, taps, frozen);
  Tensor stream;
  for (Index layer = highest.hook.layer; layer >= lowest.hook.layer; --layer)
    stream = pass.through_block(layer, stream);
}

}  // namespace mechgraph
