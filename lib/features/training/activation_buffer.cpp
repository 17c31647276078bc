#include "features/training/activation_buffer.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include "engine/dictionary/outliers.hpp"

namespace mechgraph {

ActivationBuffer::ActivationBuffer(Index width, const Device& device)
    : storage_(at::empty({0, width}, torch_device(device))) {}

void ActivationBuffer::clear(Index tokens) {
  storage_ = storage_.new_empty({0, storage_.size(1)});  // so that two are never held at once
  storage_ = storage_.new_empty({tokens, storage_.size(1)});
  if (storage_.is_cpu()) prefer_huge_pages(storage_.data_ptr(), storage_.nbytes());
  held_ = 0;
}

void ActivationBuffer::add(const Tensor& inputs, const Tensor& targets) {
  const Tensor is_ordinary = targets.defined() ? are_ordinary(inputs, targets) : are_ordinary(inputs.norm(2, 1));
  const Tensor kept = is_ordinary.nonzero().flatten();
  storage_.narrow(0, held_, kept.size(0))
      .copy_((targets.defined() ? at::cat({inputs, targets}, 1) : inputs).index_select(0, kept));
  held_ += kept.size(0);
}

}  // namespace mechgraph
