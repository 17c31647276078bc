#include "engine/probes/logistic.hpp"

#include <ATen/ops/linalg_cholesky.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>

#include <cmath>

namespace mechgraph {
namespace {

constexpr int most_newton_steps = 50;
constexpr int most_sweeps = 200;
constexpr int most_halvings = 30;
/// Newton's steps end when one lowers the objective by less than this share.
constexpr double least_progress = 1e-5;

/// The quadratic that stands in for the loss near a fit: half of the sum of weights x (targets - scores)^2.
struct WeightedSquares {
  Tensor weights, targets;
};

/// By coordinate descent on the Gram matrix, from `start`.
Logistic minimize_with_l1(const Tensor& rows, const WeightedSquares& squares, const Tensor& start) {
  const Tensor shares = squares.weights.div(squares.weights.sum());
  const Tensor means = rows.t().mv(shares);
  const Tensor centred = rows.sub(means);
  const Tensor weighted = centred.t().mul(squares.weights);
  const Tensor gram = weighted.mm(centred).contiguous();
  const Tensor found = start.clone();
  const Tensor pulls = weighted.mv(squares.targets).sub_(gram.mv(found));
  const Index width = rows.size(1);
  const std::span<double> w = elements<double>(found);
  const std::span<double> pull = elements<double>(pulls);
  double first_gain = 0;
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    double gain = 0;
    for (Index j = 0; j < width; ++j) {
      const std::span<const double> row = elements<double>(gram).subspan(j * width, width);
      const double free = pull[j] + row[j] * w[j];
      const double change = (std::abs(free) > 1 ? (free - std::copysign(1, free)) / row[j] : 0) - w[j];
      if (change == 0) continue;
      w[j] += change;
      gain += row[j] * change * change;
      for (Index i = 0; i < width; ++i) pull[i] -= change * row[i];
    }
    if (sweep == 0) first_gain = gain;
    if (gain <= 1e-6 * first_gain) break;
  }
  return {found, shares.dot(squares.targets).sub(means.dot(found)).item<double>()};
}

Logistic minimize_with_l2(const Tensor& kernel, const WeightedSquares& squares) {
  const Tensor system = kernel.clone();
  // The second term outweighs the rounding of a kernel that is singular.
  system.diagonal().add_(squares.weights.reciprocal()).add_(kernel.diagonal(), 1e-11);
  const Tensor lower = at::linalg_cholesky(system);
  const Tensor half =
      at::linalg_solve_triangular(lower, at::stack({squares.targets, at::ones_like(squares.targets)}, 1), false);
  const Tensor solved = at::linalg_solve_triangular(lower.t(), half, true);
  // With a free bias, the coefficients sum to 0.
  const auto bias = solved.select(1, 0).sum().div(solved.select(1, 1).sum()).item<double>();
  return {solved.select(1, 0).sub(solved.select(1, 1), bias), bias};
}

}  // namespace

Logistic fit_logistic(const Tensor& rows, const Tensor& labels, Penalty penalty, double c, Logistic start) {
  Logistic fit = start.weights.defined() ? std::move(start) : Logistic{rows.new_zeros({rows.size(1)})};
  const Tensor against = labels.mul(-2).add_(1);
  const auto objective_of = [&](const Logistic& each) {
    const Tensor scores = each.scores(rows);
    const Tensor cost =
        penalty == Penalty::l1 ? each.weights.abs().sum() : each.weights.dot(scores.sub(each.bias)).div(2);
    return at::softplus(scores.mul(against), 1, 40).sum().mul(c).add(cost).item<double>();
  };
  double objective = objective_of(fit);
  for (int step = 0; step < most_newton_steps; ++step) {
    const Tensor scores = fit.scores(rows);
    const Tensor wrong = scores.mul(against).sigmoid();
    const Tensor curvature = wrong.mul(wrong.neg().add(1)).clamp_min(1e-12);
    const WeightedSquares squares{curvature.mul(c), scores.sub(wrong.mul(against).div(curvature))};
    Logistic next =
        penalty == Penalty::l1 ? minimize_with_l1(rows, squares, fit.weights) : minimize_with_l2(rows, squares);
    double reached = objective_of(next);
    for (int halving = 0; halving < most_halvings && reached > objective; ++halving) {
      next = {next.weights.add(fit.weights).div(2), (next.bias + fit.bias) / 2};
      reached = objective_of(next);
    }
    if (reached <= objective) fit = std::move(next);
    if (!(reached < (1 - least_progress) * objective)) break;
    objective = reached;
  }
  return fit;
}

}  // namespace mechgraph
