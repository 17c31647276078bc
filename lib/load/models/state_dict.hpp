#pragma once

#include <map>

#include "engine/compute/tensors.hpp"
#include "io/zip_file.hpp"

namespace mechgraph {

/// A flat dictionary of tensors that torch.save wrote: a zip archive, or the plain file of PyTorch before 1.6. Opening
/// reads no values. libtorch's unpickler knows a fixed set of types, and runs no Python.
class StateDict {
 public:
  explicit StateDict(Path file);

  std::map<std::string, Shape> shapes() const;
  /// On the CPU, in its stored type.
  Tensor load(const std::string& name) const;

 private:
  struct Entry {
    /// Its storage has no memory, so only type, shape, strides and offset mean anything.
    Tensor layout;
    std::string storage;
  };

  std::string pickle_in_archive();
  void unpickle(const std::string& pickle);
  /// In a plain file the storages come last, in the order of their keys, each after its length.
  void find_plain_storages();
  Index storage_bytes(const std::string& key) const;

  Path file_;
  std::optional<ZipFile> archive_;
  std::string storage_folder_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Range> plain_storages_;
};

}  // namespace mechgraph
