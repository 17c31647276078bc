#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/types.hpp"

struct evp_md_ctx_st;

namespace mechgraph {

/// A running digest, given in lower-case hexadecimal.
class Hasher {
 public:
  /// SHA-1 is there only because git names small files with it.
  enum class Algorithm { sha256, sha1 };

  explicit Hasher(Algorithm algorithm = Algorithm::sha256);
  Hasher& add(std::string_view bytes);
  Hasher& add_file(const Path& path);
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
std::string sha256_of_file(const Path& path);

}  // namespace mechgraph
