#pragma once

#include <sys/mman.h>

#include <memory>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// An empty vector with room for `count` values. With small pages, gigabytes take long to fault in, and each read at a
/// random place first misses the cache of addresses.
template <typename T>
std::vector<T> room_in_huge_pages(Index count) {
  constexpr std::size_t huge_page = 1 << 21;
  std::vector<T> values;
  values.reserve(count);
  void* start = values.data();
  std::size_t bytes = count * sizeof(T);
  if (std::align(huge_page, huge_page, start, bytes) != nullptr)
    ::madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  return values;
}

template <typename T>
std::vector<T> filled_in_huge_pages(Index count) {
  std::vector<T> values = room_in_huge_pages<T>(count);
  values.resize(count);
  return values;
}

}  // namespace mechgraph
