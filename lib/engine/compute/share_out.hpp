#pragma once

#include <ATen/Parallel.h>

#include <atomic>

#include "base/types.hpp"

namespace mechgraph {

/// Calls `work` for each of [0, count). Threads take the next as they become free, since the cores of a shared machine
/// differ in speed.
template <typename Work>
void share_out(Index count, const Work& work) {
  std::atomic<Index> next = 0;
  at::parallel_for(0, std::min<Index>(count, at::get_num_threads()), 1, [&](Index /*begin*/, Index /*end*/) {
    for (Index i = next++; i < count; i = next++) work(i);
  });
}

}  // namespace mechgraph
