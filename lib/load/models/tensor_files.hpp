#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "io/safetensors.hpp"

namespace at {
class Tensor;
}

namespace mechgraph {

/// A file's tensor as fp32. Refuses values that are not finite.
at::Tensor checked_floats(const at::Tensor& tensor, const Path& file, const std::string& name);
/// Reads a tensor as `checked_floats` on the CPU, some rows at a time. `visit` gets the number of the first row, and
/// the rows, whose memory is then reused.
void read_in_chunks(const SafetensorsFile& file, const std::string& name,
                    const std::function<void(Index, const at::Tensor&)>& visit);
/// Reads a whole tensor as `checked_floats`. Refuses another shape than `shape`.
at::Tensor load_tensor(const SafetensorsFile& file, const std::string& name, const Shape& shape);
/// Reads only these rows of a tensor's first dimension. They must exist.
at::Tensor load_rows(const SafetensorsFile& file, const std::string& name, const std::vector<Index>& rows);

/// A file of named tensors, by its extension: .safetensors, numpy's .npz, or else a dictionary that torch.save wrote.
/// Opening reads no values. Names are without the `_orig_mod.` that torch.compile puts in.
class TensorFile {
 public:
  explicit TensorFile(Path path);

  const Path& path() const { return path_; }
  const std::map<std::string, Shape>& shapes() const { return shapes_; }
  /// As fp32 on the CPU. Refuses another shape, and values that are not finite.
  at::Tensor load(const std::string& name, const Shape& shape) const;
  at::Tensor load(const std::string& name) const;
  /// As `load`, for some rows of the first dimension. From a .safetensors file only those are read, and they may be
  /// bytes.
  at::Tensor load_rows(const std::string& name, const Shape& shape, const std::vector<Index>& rows) const;
  bool has(const std::string& name) const { return shapes_.contains(name); }
  /// Refuses a tensor that is missing.
  const Shape& shape_of(const std::string& name) const;

 private:
  Path path_;
  std::map<std::string, Shape> shapes_;
  std::map<std::string, std::string> stored_names_;
  /// Null for another format.
  std::shared_ptr<const SafetensorsFile> safetensors_;
  /// Reads a tensor by its stored name.
  std::function<at::Tensor(const std::string&)> read_;
};

}  // namespace mechgraph
