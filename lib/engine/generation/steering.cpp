#include "engine/generation/steering.hpp"

#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

namespace mechgraph {

Steering::Steering(Sites sites, std::shared_ptr<const Dictionary> dictionary, std::vector<Index> features,
                   const std::vector<float>& units, Device device)
    : sites_(std::move(sites)),
      dictionary_(std::move(dictionary)),
      features_(std::move(features)),
      device_(std::move(device)),
      units_(to_tensor(units, device_)),
      directions_(dictionary_->decoder().index_select(0, to_tensor(features_, device_))) {}

Tensor Steering::own_columns(const SparseCodes& codes) const {
  Tensor dense = at::zeros({codes.rows(), std::ssize(features_)}, at::kFloat);
  const std::span<float> values = elements<float>(dense);
  for (Index row = 0; row < codes.rows(); ++row) {
    for (const auto [feature, value] : codes[row]) {
      const auto own = std::ranges::lower_bound(features_, feature);
      if (own != features_.end() && *own == feature) values[row * features_.size() + (own - features_.begin())] = value;
    }
  }
  return dense;
}

Steering::AddTaps Steering::pushed(const std::vector<Push>& pushes) const {
  // A row for each sequence: its amount, whether it clamps, whether it is a control, and the control's unit vector.
  const Index width = directions_.size(1);
  const Tensor table = at::zeros({std::ssize(pushes), 3 + width}, at::kFloat);
  for (Index s = 0; s < std::ssize(pushes); ++s) {
    const Push& push = pushes[s];
    const std::span<float> row = elements<float>(table[s]);
    row[0] = static_cast<float>(push.amount);
    row[1] = push.clamps ? 1 : 0;
    if (!push.control) continue;
    row[2] = 1;
    const Tensor drawn = normal_tensor({width}, *push.control);
    table[s].slice(0, 3).copy_(drawn.div(at::linalg_vector_norm(drawn)));
  }
  const bool clamps = std::ranges::any_of(pushes, &Push::clamps);
  return [this, clamps, on_device = to_device(table, device_)](std::vector<Tap>& taps, const std::vector<Index>& rows,
                                                               const std::vector<Index>& sequences) {
    if (rows.empty()) return;
    const Tensor own = on_device.index_select(0, to_tensor(sequences, device_));
    sites_.add_taps(taps, to_tensor(rows, device_), [this, clamps, own](const Tensor& inputs, const Tensor& targets) {
      const Tensor added = own.slice(1, 0, 1).mul(units_);
      if (const Tensor scale = dictionary_->output_scale(inputs); scale.defined()) added.mul_(scale);
      if (clamps) {
        const Tensor present = own_columns(dictionary_->decompose(inputs, targets).encoded.codes);
        added.sub_(to_device(present, device_).mul(own.slice(1, 1, 2)));
      }
      const Tensor change = added.mm(directions_);
      const Tensor lengths = at::linalg_vector_norm(change, 2, 1, /*keepdim=*/true);
      return at::where(own.slice(1, 2, 3).gt(0), own.slice(1, 3).mul(lengths), change);
    });
  };
}

void Steering::add_reading(std::vector<Tap>& taps, const std::vector<Index>& rows, Tensor& found) const {
  found = own_columns({});
  if (rows.empty()) return;
  sites_.add_taps(taps, to_tensor(rows, device_), [this, &found](const Tensor& inputs, const Tensor& targets) {
    found = own_columns(dictionary_->encode(inputs, targets).codes);
    return Tensor();
  });
}

}  // namespace mechgraph
