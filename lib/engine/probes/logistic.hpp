#pragma once

#include "engine/compute/tensors.hpp"

// Logistic regression as scikit-learn defines it: it minimises C times the summed loss, plus a penalty that spares the
// bias. All tensors are fp64 on the CPU.

namespace mechgraph {

enum class Penalty {
  /// The sum of the weights' magnitudes. A row holds a text's features.
  l1,
  /// Half of the weights' squared length. A row holds a text's dot products with the training texts, and so there is a
  /// coefficient for each of those, however many features they have.
  l2_by_kernel,
};

struct Logistic {
  /// The log-odds of the positive class.
  Tensor scores(const Tensor& rows) const { return rows.mv(weights).add_(bias); }

  Tensor weights;
  double bias = 0;
};

/// `labels` are 0 and 1, and have both. `start` is a fit to the same rows with another C, or has no weights.
Logistic fit_logistic(const Tensor& rows, const Tensor& labels, Penalty penalty, double c, Logistic start = {});

}  // namespace mechgraph
