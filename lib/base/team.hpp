#pragma once

#include <functional>
#include <span>

#include "base/types.hpp"

namespace mechgraph {

/// The ranks that split one batch, for code that knows no MPI. The functions are collective, as Communicator's are.
struct Team {
  int rank = 0;
  int size = 1;
  /// Adds arrays element by element.
  std::function<void(std::span<float>)> sum = [](std::span<float> /*values*/) {};
  std::function<Index(Index)> count = [](Index mine) { return mine; };
  std::function<void(std::span<float>)> broadcast = [](std::span<float> /*values*/) {};
  /// The ranks' arrays, joined in their order.
  std::function<std::vector<float>(const std::vector<float>&)> join = [](const std::vector<float>& mine) {
    return mine;
  };
  std::function<void(const std::function<void()>&)> on_root = [](const std::function<void()>& work) { work(); };
};

}  // namespace mechgraph
