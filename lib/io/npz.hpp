#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "base/types.hpp"
#include "base/writing.hpp"

namespace mechgraph {

/// The content of a .npy file. `dtype` and `shape` are as numpy prints them: "<f8", "(3,)".
std::string npy_array(std::string_view dtype, std::string_view shape, std::string_view bytes);

/// A .npy file of a vector of signed integers or floats.
template <typename T>
std::string npy_vector(const std::vector<T>& values) {
  return npy_array(fmt::format("<{}{}", std::is_integral_v<T> ? 'i' : 'f', sizeof(T)),
                   fmt::format("({},)", values.size()),
                   {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// A .npy file of one string of bytes.
inline std::string npy_text(std::string_view text) {
  return npy_array(fmt::format("|S{}", text.size()), "()", text);
}

/// Writes atomically, without compression. `arrays` holds the content of a .npy file for each name.
void write_npz(const Target& target, const std::map<std::string, std::string>& arrays);

}  // namespace mechgraph
