#include "similarity/eigenpairs.hpp"

#include <Eigen/Eigenvalues>
#include <arpack/arpack.hpp>
#include <array>

#include "base/error.hpp"
#include "base/random.hpp"

namespace mechgraph {
namespace {

/// The eigenvalues come in rising order, as do those of `by_lanczos`.
Eigenpairs by_dense_solver(const SymmetricProduct& product, Index n, Index count) {
  Eigen::MatrixXd matrix(n, n);
  for (Index i = 0; i < n; ++i) matrix.col(i) = product(Eigen::VectorXd::Unit(n, i));
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix);
  return {solver.eigenvalues().tail(count), solver.eigenvectors().rightCols(count)};
}

Eigenpairs by_lanczos(const SymmetricProduct& product, a_int n, a_int count) {
  // The kernel is stored in fp32, which is good to 1e-7.
  constexpr double tolerance = 1e-10;
  constexpr auto plain = arpack::bmat::identity;
  constexpr auto largest = arpack::which::largest_algebraic;
  const a_int basis_size = std::max(2 * count + 1, 20);
  const a_int work_size = basis_size * (basis_size + 8);
  Random random(0, "lanczos");
  Eigen::VectorXd residual(n);
  for (double& value : residual) value = random.uniform() - 0.5;
  Eigen::MatrixXd basis(n, basis_size);
  Eigen::VectorXd vectors(3 * Index{n});
  Eigen::VectorXd work(work_size);
  // Exact shifts, the limit of restarts, and the standard problem.
  std::array<a_int, 11> parameters{1, 0, 1000, 1, 0, 0, 1};
  std::array<a_int, 14> places{};
  a_int request = 0;
  a_int status = 1;  // start from `residual`

  while (true) {
    arpack::saupd(request, plain, n, largest, count, tolerance, residual.data(), basis_size, basis.data(), n,
                  parameters.data(), places.data(), vectors.data(), work.data(), work_size, status);
    if (request != 1 && request != -1) break;
    vectors.segment(places[1] - 1, n) = product(vectors.segment(places[0] - 1, n));
  }
  Eigenpairs pairs{Eigen::VectorXd(count), Eigen::MatrixXd(n, count)};
  std::vector<a_int> selection(basis_size);
  if (status == 0) {
    arpack::seupd(1, arpack::howmny::ritz_vectors, selection.data(), pairs.values.data(), pairs.vectors.data(), n, 0.0,
                  plain, n, largest, count, tolerance, residual.data(), basis_size, basis.data(), n, parameters.data(),
                  places.data(), vectors.data(), work.data(), work_size, status);
  }
  if (status != 0) fail("the eigensolver did not converge (ARPACK's code {})", status);
  return pairs;
}

}  // namespace

Eigenpairs leading_eigenpairs(const SymmetricProduct& product, Index n, Index count) {
  const Eigenpairs rising = n <= std::max<Index>(200, 4 * count)
                                ? by_dense_solver(product, n, std::min(count, n))
                                : by_lanczos(product, static_cast<a_int>(n), static_cast<a_int>(count));
  return {rising.values.reverse(), rising.vectors.rowwise().reverse()};
}

}  // namespace mechgraph
