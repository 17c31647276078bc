#pragma once

#include "compute/tensors.hpp"

namespace mechgraph {

/// The numbers of the rows [tokens, d_in] of a batch that are no outliers; none if all are ordinary. An outlier is over
/// 8 times as long as the batch's median, as the token on which a model rests its attention is, most often the first of
/// a row without BOS. A few of those hold nearly all of the variance.
std::optional<Tensor> ordinary_rows(const Tensor& inputs);

}  // namespace mechgraph
