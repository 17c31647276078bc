#include "engine/dictionary/logit_lens.hpp"

#include "base/error.hpp"
#include "engine/layers/head.hpp"

namespace mechgraph {

void require_logit_lens(const Hook& hook) {
  if (hook.point == Hook::Point::mlp_in)
    bad_input("{} comes after a norm's gain, so a dictionary of it adds nothing to the stream or the logits",
              hook.name());
}

Tensor logit_directions(const Checkpoint& checkpoint, const Hook& hook, const Tensor& jacobian,
                        std::optional<TokenId> token) {
  using enum Hook::Point;
  require_logit_lens(hook);
  const Architecture& model = checkpoint.architecture();
  Tensor rows = Head(checkpoint, {}).unembedding().weight;
  if (token) rows = rows.narrow(0, *token, 1);
  // Centring is symmetric, so it may be done to these rows in place of the vector.
  if (!model.rms_norm) rows.sub_(rows.mean(1, true));
  if (jacobian.defined()) return rows.mm(jacobian);
  if (hook.point != z && hook.point != attn_unnormed && hook.point != mlp_unnormed) return rows;

  const BlockWeights block = checkpoint.block(hook.layer);
  if (model.blocks[hook.layer].output_norms)
    rows.mul_((hook.point == mlp_unnormed ? block.mlp_out_norm : block.mixer_out_norm).weight);
  return hook.point == z ? rows.mm(block.mixer_out.weight.t()) : rows;
}

}  // namespace mechgraph
