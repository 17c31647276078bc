#include "engine/model/unembedding.hpp"

namespace mechgraph {
namespace {

/// [d_model, vocabulary]. A shift of all logits changes nothing unless they are capped. GPT-2's lie near -100, where
/// bf16 would be coarse.
Tensor unembedding_matrix(const Checkpoint& checkpoint) {
  const Tensor rows = checkpoint.unembedding();
  return (checkpoint.architecture().logit_cap ? rows : rows.sub_(rows.mean(0))).t();
}

}  // namespace

Unembedding::Unembedding(const Checkpoint& checkpoint, const Device& device)
    : norm_(checkpoint.final_norm(), checkpoint.architecture(), device),
      logits_(unembedding_matrix(checkpoint), {}, device),
      cap_(checkpoint.architecture().logit_cap),
      operand_type_(operand_type(device)) {}

Tensor Unembedding::log_probabilities(const Tensor& stream) const {
  const Tensor logits = stream.new_empty({stream.size(0), logits_.outputs()});
  logits_.apply(norm_(stream).to(operand_type_), logits);
  if (cap_) logits.div_(*cap_).tanh_().mul_(*cap_);
  return logits.log_softmax(1);
}

}  // namespace mechgraph
