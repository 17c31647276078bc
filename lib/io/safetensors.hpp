#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/types.hpp"
#include "base/writing.hpp"

namespace mechgraph {

struct TensorInfo {
  std::string dtype;  ///< as the format spells it: "F32", "BF16"
  Shape shape;
  Range bytes;  ///< within the file
};

void require_tensor_shape(const Path& file, const std::string& name, const Shape& found, const Shape& wanted);

/// Opening reads the header and checks it against the file's size. Tensors are read one by one, on request.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(Path path);

  const Path& path() const { return path_; }
  const std::map<std::string, TensorInfo>& tensors() const { return tensors_; }
  const TensorInfo& info(const std::string& name) const;
  /// Refuses a tensor that is missing or has another shape.
  void require_shape(const std::string& name, const Shape& shape) const;
  /// Reads the tensor's bytes from `offset` on, as many as `destination` holds.
  void read(const std::string& name, std::span<std::byte> destination, Index offset = 0) const;

 private:
  Path path_;
  std::map<std::string, TensorInfo> tensors_;
};

struct NamedFloats {
  std::string name;
  Shape shape;
  std::span<const float> values;
};

void write_safetensors(const Target& target, const std::vector<NamedFloats>& tensors);

}  // namespace mechgraph
