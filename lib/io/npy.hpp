#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The header of numpy's .npy file.
struct NpyHeader {
  /// `start` is the first bytes of the file, and `where` names it in errors. Refuses all but little-endian numbers.
  NpyHeader(std::string_view start, const std::string& where);

  char kind;  ///< f, i or u
  Index element_bytes;
  bool is_fortran_order;
  std::vector<Index> shape;
  Index elements = 1;
  /// The header's bytes, and so the offset of the data.
  Index size;
};

}  // namespace mechgraph
