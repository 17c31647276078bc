#pragma once

#include <optional>

#include "engine/layers/checkpoint.hpp"
#include "engine/spec/hook.hpp"

namespace mechgraph {

/// Refuses a hook whose vectors are no directions of the stream.
void require_logit_lens(const Hook& hook);

/// [vocabulary, the hook's width], or the one row of `token`. Its product with a vector at that hook is what the vector
/// adds to each logit on the direct path, less the mean over the vocabulary. The norms on that path count with their
/// centring and their gains, but not with their scale, which depends on the text.
/// With the hook's `jacobian` [d_model, its width], the path is through that matrix in place of the direct one.
Tensor logit_directions(const Checkpoint& checkpoint, const Hook& hook, const Tensor& jacobian = {},
                        std::optional<TokenId> token = {});

}  // namespace mechgraph
