#include "features/dictionary/input_reader.hpp"

#include <ATen/ops/index_select.h>

#include "model/onednn.hpp"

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
  Ragged<TokenId> pieces;
  for (Index i = 0; i < documents.rows(); ++i) {
    pieces.push_back_in_pieces(documents[i], recipe_.context_size - (recipe_.prepend_bos ? 1 : 0));
  }
  // Batches of equal size, so that none is a small and slow remainder.
  const Index batches = ceil_div(pieces.total(), batch_tokens(device_));
  Index piece = 0;
  for (Index batch = 1; batch <= batches; ++batch) {
    Ragged<TokenId> rows;
    for (; piece < pieces.rows() && pieces.offsets[piece] * batches < pieces.total() * batch; ++piece) {
      if (recipe_.prepend_bos) rows.values.push_back(bos_);
      rows.push_back(pieces[piece]);
    }
    if (rows.rows() > 0) visit(read_batch(rows));
  }
}

Tensor InputReader::read_batch(const Ragged<TokenId>& rows) {
  std::vector<Index> kept;
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Index i = rows.offsets[row] + (recipe_.prepend_bos ? 1 : 0); i < rows.offsets[row + 1]; ++i) kept.push_back(i);
  }
  const Tensor activations = model_.run(rows);
  Tensor inputs = inputs_.view({std::ssize(kept), activations.size(1)});
  at::index_select_out(inputs, activations, 0, to_tensor(kept, device_));
  if (recipe_.center) inputs -= inputs.mean(1, /*keepdim=*/true);
  return inputs;
}

}  // namespace mechgraph
