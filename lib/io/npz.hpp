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

/// For a signed integer or a float.
template <typename T>
std::string npy_type() {
  return fmt::format("<{}{}", std::is_integral_v<T> ? 'i' : 'f', sizeof(T));
}

template <typename T>
std::string_view raw_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
std::string npy_vector(const std::vector<T>& values) {
  return npy_array(npy_type<T>(), fmt::format("({},)", values.size()), raw_bytes(values));
}

/// A .npy file of a vector of Unicode strings. The texts are valid UTF-8.
std::string npy_texts(const std::vector<std::string_view>& texts);

/// The content of a .npy file in pieces, so that a large one is never copied.
struct NpyContent {
  NpyContent(std::string whole = "") { pieces.push_back(std::move(whole)); }

  std::vector<std::string> pieces;
};

/// A vector that grows without being copied.
template <typename T>
class GrowingNpy {
 public:
  void push_back(T value) {
    last_.push_back(value);
    if (++size_ % (1 << 20) == 0) end_piece();
  }
  Index size() const { return size_; }
  NpyContent finish() && {
    end_piece();
    content_.pieces.front() = npy_array(npy_type<T>(), fmt::format("({},)", size_), "");
    return std::move(content_);
  }

 private:
  void end_piece() {
    if (!last_.empty()) content_.pieces.emplace_back(raw_bytes(last_));
    last_.clear();
  }

  NpyContent content_;
  std::vector<T> last_;
  Index size_ = 0;
};

/// A .npy file of one string of bytes.
inline std::string npy_text(std::string_view text) {
  return npy_array(fmt::format("|S{}", text.size()), "()", text);
}

using NpzArrays = std::map<std::string, NpyContent>;

/// Writes atomically, without compression.
void write_npz(const Target& target, const NpzArrays& arrays);

}  // namespace mechgraph
