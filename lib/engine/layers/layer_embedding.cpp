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

std::pair<Tensor, Tensor> LayerEmbedding::backward(const Record& record, const Tensor& gradient) const {
  const Tensor d_hidden = out_.backward(norm_.backward(record.norm, gradient));
  const std::vector<Tensor> slopes = record.slopes.chunk(2, 1);
  return {gate_.backward(d_hidden.mul(slopes[0])), d_hidden.mul(slopes[1])};
}

}  // namespace mechgraph
