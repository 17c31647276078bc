// Steps of training a TopK dictionary for GPT-2 small, on random inputs.
// usage: bench_train THREADS LATENTS K BATCH STEPS PRECISION. Prints the median seconds of a step.

#include <fmt/format.h>

#include <algorithm>

#include "base/progress.hpp"
#include "engine/dictionary/topk_learner.hpp"

int main(int argc, char** argv) try {
  using namespace mechgraph;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto number = [&](std::size_t i) { return std::stoi(arguments.at(i)); };
  set_threads(number(0));
  keep_freed_memory();

  constexpr Index width = 768;
  TopKLearner learner({width, number(1), number(2)}, to_tensor(std::vector<float>(width), {}), 0,
                      {precision_named(arguments.at(5))});
  std::vector<double> seconds;
  for (Index step = 0; step < number(4); ++step) {
    const Tensor inputs = normal_tensor({number(3), width}, Random(step, "inputs"));
    const Stopwatch stopwatch;
    learner.backward({inputs, inputs, number(3)});
    learner.step(1e-4, 30'000);
    seconds.push_back(stopwatch.seconds());
  }
  std::ranges::sort(seconds);
  fmt::print("{}\n", seconds.at(seconds.size() / 2));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
