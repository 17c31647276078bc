#include "features/dictionary/input_reader.hpp"

#include <ATen/ops/index_select.h>

#include "compute/onednn.hpp"

namespace mechgraph {
namespace {

/// On a CPU, enough to hide the reading of the weights while the activations still fit the last cache.
Index batch_tokens(const Device& device) {
  return device.backend == Device::Backend::cuda ? 8192 : 2048;
}

}  // namespace

InputReader::InputReader(const Checkpoint& checkpoint, const InputRecipe& recipe, const Device& device)
    : recipe_(recipe),
      device_(device),
      bos_(checkpoint.architecture().bos),
      model_(checkpoint, recipe.hook, device),
      inputs_(device, at::kFloat) {
  keep_few_onednn_kernels();
}

void InputReader::read(const Ragged<TokenId>& documents, const std::function<void(const Tensor&)>& visit) {
  const Ragged<TokenId> pieces = recipe_.pieces(documents, bos_);
  // Batches of equal size, so that none is a small and slow remainder.
  const Index batches = ceil_div(pieces.total(), batch_tokens(device_));
  Index piece = 0;
  for (Index batch = 1; batch <= batches; ++batch) {
    Ragged<TokenId> rows;
    for (; piece < pieces.rows() && pieces.offsets[piece] * batches < pieces.total() * batch; ++piece) {
      if (recipe_.needs_bos(pieces[piece], bos_)) rows.values.push_back(bos_);
      rows.push_back(pieces[piece]);
    }
    read_batch(rows, visit);
  }
}

bool InputReader::is_masked(TokenId token, Index position) const {
  const TokenFilter& filter = recipe_.filter;
  return (position == 0 && token == bos_) || filter.masked_ids.contains(token) ||
         !filter.positions.contains(position, recipe_.context_size);
}

Encoded InputReader::with_masked_rows(Encoded encoded, const Ragged<TokenId>& documents) const {
  const Ragged<TokenId> pieces = recipe_.pieces(documents, bos_);
  std::vector<Index> offsets{0};
  Index read = 0;
  for (Index piece = 0; piece < pieces.rows(); ++piece) {
    Index position = recipe_.needs_bos(pieces[piece], bos_) ? 1 : 0;
    for (const TokenId token : pieces[piece]) {
      if (!is_masked(token, position++)) ++read;
      offsets.push_back(encoded.codes.offsets[read]);
    }
  }
  encoded.codes.offsets = std::move(offsets);
  encoded.masked = pieces.total() - read;
  return encoded;
}

void InputReader::read_batch(const Ragged<TokenId>& rows, const std::function<void(const Tensor&)>& visit) {
  std::vector<Index> kept;
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Index i = rows.offsets[row]; i < rows.offsets[row + 1]; ++i) {
      if (!is_masked(rows.values[i], i - rows.offsets[row])) kept.push_back(i);
    }
  }
  if (kept.empty()) return;
  const Tensor activations = model_.run(rows);
  Tensor inputs = inputs_.view({std::ssize(kept), activations.size(1)});
  at::index_select_out(inputs, activations, 0, to_tensor(kept, device_));
  if (recipe_.center) inputs -= inputs.mean(1, /*keepdim=*/true);
  visit(inputs);
}

}  // namespace mechgraph
