#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/types.hpp"

struct zip;

namespace mechgraph {

/// Reads a zip archive, as numpy's .npz and PyTorch's .pt are.
class ZipFile {
 public:
  explicit ZipFile(Path path);

  /// Each member's unpacked size.
  const std::map<std::string, Index>& members() const { return members_; }
  Index size_of(const std::string& member) const;
  /// Reads as many of a member's first bytes as `destination` holds. A whole member is checked against its checksum.
  void read(const std::string& member, std::span<char> destination) const;

 private:
  Path path_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::map<std::string, Index> members_;
};

}  // namespace mechgraph
