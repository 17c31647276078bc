#pragma once

#include <functional>
#include <span>

namespace mechgraph {

/// The ranks that split one batch, for code that knows no MPI. `sum` adds arrays element by element, and is collective.
struct Team {
  int rank = 0;
  int size = 1;
  std::function<void(std::span<float>)> sum = [](std::span<float> /*values*/) {};
};

}  // namespace mechgraph
