#include "engine/layers/layer_embedding.hpp"

#include <ATen/ops/cat.h>

#include "engine/layers/activation.hpp"

namespace mechgraph {

LayerEmbedding::LayerEmbedding(const MlpSpec& spec, const BlockWeights& weights, const Architecture& model,
                               const Device& device, Passes passes)
    : spec_(spec),
      gate_(weights.layer_embedding.in, device, passes),
      out_(weights.layer_embedding.out, device, passes),
      norm_(weights.layer_embedding_norm, model, device) {}

Tensor LayerEmbedding::forward(const Tensor& stream, const Tensor& embedding, Record* record) const {
  const Tensor hidden = embedding.new_empty(embedding.sizes());
  activate(at::cat({gate_(stream), embedding}, 1), hidden, spec_, part_of(record, &Record::slopes));
  return norm_(out_(hidden), part_of(record, &Record::norm));
}

Tensor LayerEmbedding::backward(const Record& record, const Tensor& gradient) const {
  return gate_.backward(
      out_.backward(norm_.backward(record.norm, gradient)).mul_(record.slopes.narrow(1, 0, spec_.d_mlp)));
}

}  // namespace mechgraph
