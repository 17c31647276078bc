// The limit that every benchmark is shown beside: one large product, with prepacked weights.
// usage: bench_gemm PRECISION THREADS. Prints GFLOP/s.

#include <fmt/format.h>

#include <algorithm>

#include "base/progress.hpp"
#include "engine/compute/linear.hpp"

int main(int argc, char** argv) try {
  using namespace mechgraph;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Device device{precision_named(arguments.at(0))};
  set_threads(std::stoi(arguments.at(1)));

  constexpr Index rows = 2048;
  constexpr Index in = 768;
  constexpr Index out = 3072;
  const Linear layer(normal_tensor({in, out}, Random(0, "weights")), {}, device);
  const Tensor x = normal_tensor({rows, in}, Random(0, "inputs")).to(operand_type(device));
  const Tensor y = x.new_empty({rows, out}, at::kFloat);
  std::vector<double> seconds(41);
  for (double& one : seconds) {
    const Stopwatch stopwatch;
    layer.apply(x, y);
    one = stopwatch.seconds();
  }
  std::ranges::sort(seconds);
  fmt::print("{:.1f}\n", 2e-9 * rows * in * out / seconds[seconds.size() / 2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
