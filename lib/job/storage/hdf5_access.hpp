#pragma once

#include <highfive/highfive.hpp>

namespace mechgraph {

/// File access without HDF5's locks, which some cluster file systems refuse. Nothing needs them: a finished file never
/// changes, and a writer holds its folder's lock.
inline HighFive::FileAccessProps unlocked_access() {
  struct NoLocking {
    static void apply(hid_t list) { H5Pset_file_locking(list, false, true); }
  };
  HighFive::FileAccessProps access;
  access.add(NoLocking{});
  return access;
}

}  // namespace mechgraph
