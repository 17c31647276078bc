#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>

#include <cmath>

#include "base/error.hpp"
#include "engine/compute/delta_rule.hpp"
#include "engine/layers/mixer.hpp"
#include "engine/layers/norm.hpp"

namespace mechgraph {
namespace {

struct DeltaNetRecord : MixerRecord {
  /// The projections of all tokens, the skipped ones included.
  Tensor projected;
  std::vector<Index> offsets;
  /// The tokens that are not skipped.
  Tensor rows;
};

class DeltaNet : public Mixer {
 public:
  DeltaNet(const DeltaNetSpec& spec, const DeltaNetWeights& weights, const MixerPlace& place)
      : spec_(spec),
        layer_(place.layer),
        device_(place.device),
        epsilon_(place.model->norm_epsilon),
        in_(weights.in, device_, place.passes),
        convolution_(weights.convolution.contiguous().to(torch_device(device_))),
        decay_rates_(weights.decay_rates.to(torch_device(device_))),
        decay_bias_(weights.decay_bias.to(torch_device(device_))),
        gain_(weights.gain.to(torch_device(device_))) {}

  Tensor forward(const Tensor& input, ForwardState& pass, std::shared_ptr<MixerRecord>* record,
                 const MixerRecord* earlier) const override;
  Tensor backward(const MixerRecord& record, const Tensor& gradient, BackwardState& pass) const override;

 private:
  /// `history` [sequences x (convolved tokens - 1), channels] has what came before each sequence, and gets its last
  /// tokens. If it is null, zeros came before.
  Tensor convolved(const Tensor& channels, const std::vector<Index>& offsets, Tensor* history) const;
  /// From the projections to the heads' outputs. `memory` is null, or has the states and the history.
  Tensor mixed(const Tensor& projected, const std::vector<Index>& offsets, std::vector<Tensor>* memory) const;

  DeltaNetSpec spec_;
  Index layer_;
  Device device_;
  double epsilon_;
  Linear in_;
  Tensor convolution_, decay_rates_, decay_bias_, gain_;
};

Tensor DeltaNet::convolved(const Tensor& channels, const std::vector<Index>& offsets, Tensor* history) const {
  // With its history put before each sequence, the convolution is a sum of shifted views.
  const Index lead = spec_.convolved_tokens - 1;
  std::vector<Index> tokens;
  std::vector<Index> before;
  std::vector<Index> last;
  for (Index s = 0; s + 1 < std::ssize(offsets); ++s) {
    for (Index i = offsets[s]; i < offsets[s + 1]; ++i) tokens.push_back(i + (s + 1) * lead);
    for (Index i = 0; i < lead; ++i) {
      before.push_back(offsets[s] + s * lead + i);
      last.push_back(offsets[s + 1] + s * lead + i);
    }
  }
  const Tensor places = to_tensor(tokens, device_);
  const Tensor all =
      channels.new_zeros({std::ssize(tokens) + std::ssize(before), channels.size(1)}).index_copy_(0, places, channels);
  if (history != nullptr) {
    all.index_copy_(0, to_tensor(before, device_), *history);
    *history = all.index_select(0, to_tensor(last, device_));
  }
  const Index length = all.size(0) - lead;
  const Tensor sum = all.narrow(0, 0, length).mul(convolution_[0]);
  for (Index i = 1; i <= lead; ++i) sum.addcmul_(all.narrow(0, i, length), convolution_[i]);
  return at::silu(sum.index_select(0, places.sub(lead)));
}

Tensor DeltaNet::mixed(const Tensor& projected, const std::vector<Index>& offsets, std::vector<Tensor>* memory) const {
  const Index keys = spec_.key_heads * spec_.d_key;
  const std::vector<Tensor> parts =
      projected.split_with_sizes({spec_.channels(), spec_.width(), spec_.value_heads, spec_.value_heads}, 1);
  const std::vector<Tensor> qkv = convolved(parts[0], offsets, memory == nullptr ? nullptr : &memory->back())
                                      .split_with_sizes({keys, keys, spec_.width()}, 1);
  const auto with_length = [&](const Tensor& flat, double length) {
    const Tensor heads = flat.unflatten(1, {spec_.key_heads, -1});
    return heads.mul(at::linalg_vecdot(heads, heads).add(1e-6).rsqrt().mul(length).unsqueeze(2));
  };
  const DeltaInputs inputs{with_length(qkv[0], 1 / std::sqrt(spec_.d_key)), with_length(qkv[1], 1),
                           qkv[2].unflatten(1, {spec_.value_heads, -1}),
                           at::softplus(parts[3].add(decay_bias_)).mul(decay_rates_.neg()), parts[2].sigmoid()};
  const Tensor heads = projected.requires_grad()
                           ? torch_delta_rule(inputs, offsets, nullptr)
                           : device_.ops()->delta_rule(inputs, offsets, memory == nullptr ? nullptr : &memory->front());
  return rms_normalized(heads, epsilon_).mul(gain_).flatten(1).mul(at::silu(parts[1]));
}

Tensor DeltaNet::forward(const Tensor& input, ForwardState& pass, std::shared_ptr<MixerRecord>* record,
                         const MixerRecord* earlier) const {
  const Tensor projected = pass.workspace->projected.view({input.size(0), spec_.projected()});
  in_.apply(input, projected);
  const Index sequences = std::ssize(pass.offsets) - 1;
  if (record == nullptr) {
    std::vector<Tensor>* const memory = pass.cache == nullptr ? nullptr : &pass.cache->layers[layer_];
    if (memory != nullptr && memory->empty()) {
      *memory = {projected.new_zeros({sequences, spec_.value_heads, spec_.d_key, spec_.d_value}),
                 projected.new_zeros({sequences * (spec_.convolved_tokens - 1), spec_.channels()})};
    }
    return mixed(projected, pass.offsets, memory);
  }
  if (pass.frozen.attention || pass.frozen.norms) fail("a gated DeltaNet cannot be frozen");
  // The states pass through the skipped tokens once more, from their projections.
  std::vector<Index> rows;
  for (Index s = 0; s < sequences; ++s) {
    for (Index i = pass.offsets[s] + (pass.skipped.empty() ? 0 : pass.skipped[s]); i < pass.offsets[s + 1]; ++i)
      rows.push_back(i);
  }
  const auto own = std::make_shared<DeltaNetRecord>();
  own->offsets = pass.offsets;
  own->rows = to_tensor(rows, device_);
  own->projected = earlier == nullptr
                       ? projected.clone()
                       : dynamic_cast<const DeltaNetRecord&>(*earlier).projected.index_copy(0, own->rows, projected);
  *record = own;
  return mixed(own->projected, pass.offsets, nullptr).index_select(0, own->rows);
}

Tensor DeltaNet::backward(const MixerRecord& record, const Tensor& gradient, BackwardState& pass) const {
  if (pass.frozen.attention || pass.frozen.norms) fail("a gated DeltaNet cannot be frozen");
  const auto& own = dynamic_cast<const DeltaNetRecord&>(record);
  // Keeping the states of every token would take far more memory than computing them again, under autograd.
  const Tensor projected = own.projected.detach().requires_grad_();
  const Tensor heads = mixed(projected, own.offsets, nullptr).index_select(0, own.rows);
  std::vector<Tensor> by_target;
  for (const Tensor& target : gradient.unbind()) {
    heads.backward(target, /*retain_graph=*/true);
    by_target.push_back(std::exchange(projected.mutable_grad(), {}).index_select(0, own.rows));
  }
  return in_.backward(at::stack(by_target));
}

}  // namespace

std::unique_ptr<const Mixer> make_mixer(const DeltaNetSpec& spec, const BlockWeights& weights,
                                        const MixerPlace& place) {
  return std::make_unique<DeltaNet>(spec, weights.delta_net, place);
}

}  // namespace mechgraph
