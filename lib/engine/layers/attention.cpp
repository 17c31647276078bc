#include "engine/layers/attention.hpp"

namespace mechgraph {
namespace {

class Attention : public Mixer {
 public:
  Attention(AttentionSpec spec, const AttentionWeights& weights, const MixerPlace& place)
      : spec_(std::move(spec)),
        layer_(place.layer),
        qkv_(weights.qkv, place.device, place.passes),
        norms_{Norm(weights.query_norm, *place.model, place.device), Norm(weights.key_norm, *place.model, place.device),
               Norm(spec_.normalizes_values && !spec_.keys_from ? unit_gain(spec_.d_head) : Affine(), *place.model,
                    place.device)},
        is_narrow_(runs_as_stored(*place.model, place.device) && place.model->rms_norm && !spec_.has_sinks &&
                   place.device.ops()->attends_in_bf16(spec_)) {
    if (spec_.has_gate) gate_.emplace(weights.gate, place.device, place.passes);
    if (spec_.has_sinks) sinks_ = weights.sinks.to(torch_device(place.device));
  }

  Tensor forward(const Tensor& input, ForwardState& pass, std::shared_ptr<MixerRecord>* record,
                 const MixerRecord* earlier) const override;
  Tensor backward(const MixerRecord& record, const Tensor& gradient, BackwardState& pass) const override;

 private:
  /// From [..., qkv heads, d_head], the queries, keys or values, with what their norm sees as the last dimension.
  Tensor seen_by_norm(const Tensor& qkv, std::size_t kind) const {
    const Tensor own = qkv.split_with_sizes({spec_.heads, spec_.kv_heads, spec_.kv_heads}, -2)[kind];
    return kind < 2 && spec_.qk_norm == AttentionSpec::QkNorm::all_heads ? own.flatten(-2) : own;
  }
  /// The queries, and the keys unless they are another block's.
  Tensor turning(const Tensor& qkv) const {
    return qkv.narrow(-2, 0, spec_.heads + (spec_.keys_from ? 0 : spec_.kv_heads));
  }

  /// Queries, keys and values as attention takes them, [rows, qkv heads, d_head].
  Tensor project(const Tensor& input, ForwardState& pass, AttentionRecord* record) const;
  /// Without a tape.
  void attend(const Tensor& qkv, const Tensor& heads, ForwardState& pass) const;

  AttentionSpec spec_;
  Index layer_;
  Linear qkv_;
  std::array<Norm, 3> norms_;
  /// Whether a pass without a tape or a cache keeps queries, keys and values in bf16.
  bool is_narrow_;
  std::optional<Linear> gate_;
  Tensor sinks_;
};

Tensor Attention::project(const Tensor& input, ForwardState& pass, AttentionRecord* record) const {
  Buffer& memory =
      is_narrow_ && record == nullptr && pass.cache == nullptr ? pass.workspace->hidden : pass.workspace->projected;
  Tensor qkv = memory.view({input.size(0), spec_.qkv_heads(), spec_.d_head});
  qkv_.apply(input, qkv.narrow(1, 0, spec_.projected_heads()).flatten(1));
  for (std::size_t kind = 0; kind < norms_.size(); ++kind) {
    if (!norms_[kind].exists()) continue;
    const Tensor own = seen_by_norm(qkv, kind);
    own.copy_(norms_[kind](own, record == nullptr ? nullptr : &record->norms[kind]));
  }
  const Rotary& rotary =
      pass.rotaries.get(spec_.rotary, [&] { return Rotary(spec_.rotary, pass.positions, pass.workspace->device); });
  rotary.rotate(turning(qkv));
  if (record != nullptr) record->rotary = rotary;
  if (const std::optional<Index> lender = spec_.keys_from) qkv.slice(1, spec_.heads).copy_(pass.lent.at(*lender));
  if (spec_.lends_keys) pass.lent[layer_] = qkv.slice(1, spec_.heads).clone();
  return qkv;
}

void Attention::attend(const Tensor& qkv, const Tensor& heads, ForwardState& pass) const {
  const Device& device = pass.workspace->device;
  if (Cache* const cache = pass.cache) {
    const CachedAttention& cached =
        pass.cached.get(spec_, [&] { return CachedAttention(spec_, pass.offsets, cache->lengths, device); });
    Tensor& memory = cache->layers.try_emplace(spec_.keys_from.value_or(layer_), 1).first->second.front();
    if (!spec_.keys_from) cached.store(qkv.slice(1, spec_.heads), memory);
    // The first tokens of the sequences need nothing from the cache, and take the faster way.
    if (std::ranges::max(cache->lengths) > 0) {
      heads.copy_(cached.attend(qkv.narrow(1, 0, spec_.heads), sinks_, memory));
      return;
    }
  }
  pass.fused.get(spec_, [&] { return device.ops()->attention(spec_, pass.offsets); })(qkv, sinks_, heads);
}

Tensor Attention::forward(const Tensor& input, ForwardState& pass, std::shared_ptr<MixerRecord>* record,
                          const MixerRecord* earlier) const {
  const auto* const before = dynamic_cast<const AttentionRecord*>(earlier);
  const auto own = record == nullptr ? nullptr : std::make_shared<AttentionRecord>();
  if (own && before != nullptr) {
    if (pass.frozen.attention) own->heads.pattern = before->heads.pattern;
    for (std::size_t kind = 0; pass.frozen.norms && kind < norms_.size(); ++kind)
      own->norms[kind] = before->norms[kind].frozen_at(pass.positions);
  }
  const Tensor qkv = project(input, pass, own.get());
  const Tensor heads = pass.workspace->heads.view({input.size(0), spec_.heads, spec_.d_head});
  if (own) {
    const TapedAttention& taped = pass.taped.get(
        spec_, [&] { return TapedAttention(spec_, pass.offsets, pass.skipped, pass.workspace->device); });
    heads.copy_(taped.forward(qkv, sinks_, own->heads, before == nullptr ? nullptr : &before->heads));
    own->attention = taped;
    *record = own;
  } else {
    attend(qkv, heads, pass);
  }
  if (!gate_) return heads.flatten(1);
  const Tensor gate = (*gate_)(input).sigmoid_();
  Tensor gated = gate.mul(heads.flatten(1));
  if (own) {
    own->gate = gate;
    own->gated = gated.clone();  // a tap may change the result
  }
  return gated;
}

Tensor Attention::backward(const MixerRecord& record, const Tensor& gradient, BackwardState& pass) const {
  const auto& own = dynamic_cast<const AttentionRecord&>(record);
  const Tensor d_heads = gate_ ? gradient.mul(own.gate) : gradient;
  const Tensor qkv =
      own.attention.value().backward(own.heads, d_heads.unflatten(2, {spec_.heads, -1}), pass.frozen.attention);
  const Tensor keys_and_values = qkv.slice(2, spec_.heads);
  if (const std::optional<Index> lender = spec_.keys_from)
    pass.lent[*lender] = sum_of_gradients(pass.lent[*lender], keys_and_values);
  if (const auto lent = pass.lent.find(layer_); lent != pass.lent.end()) keys_and_values.add_(lent->second);
  own.rotary.value().rotate_back(turning(qkv));
  for (std::size_t kind = 0; kind < norms_.size(); ++kind) {
    if (!norms_[kind].exists()) continue;
    const Tensor part = seen_by_norm(qkv, kind);
    part.copy_(norms_[kind].backward(own.norms[kind], part, pass.frozen.norms));
  }
  Tensor result = qkv_.backward(qkv.narrow(2, 0, spec_.projected_heads()).flatten(2));
  if (gate_) result.add_(gate_->backward(gradient.mul(own.gated.mul(own.gate.neg().add_(1)))));
  return result;
}

}  // namespace

void AttentionRecord::keep_for_skipped_tokens() {
  norms = {};
  heads = {.keys = heads.keys, .values = heads.values};
  gate = gated = Tensor();
}

std::unique_ptr<const Mixer> make_mixer(const AttentionSpec& spec, const BlockWeights& weights,
                                        const MixerPlace& place) {
  return std::make_unique<Attention>(spec, weights.attention, place);
}

}  // namespace mechgraph
