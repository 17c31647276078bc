#include "io/hash.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "base/error.hpp"
#include "base/files.hpp"

namespace mechgraph {

Hasher::Hasher(Algorithm algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (EVP_DigestInit(context_.get(), algorithm == Algorithm::sha256 ? EVP_sha256() : EVP_sha1()) != 1) {
    fail("OpenSSL cannot start a digest");
  }
}

Hasher& Hasher::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

Hasher& Hasher::add_file(const Path& path) {
  std::ifstream stream = open_file(path);
  std::string block(1 << 20, '\0');
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0) {
    add(std::string_view(block).substr(0, stream.gcount()));
  }
  if (stream.bad()) fail("cannot read {}", path.string());
  return *this;
}

std::string Hasher::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_DigestFinal(context_.get(), digest.data(), &size);
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + size, ""));
}

std::string sha256(std::string_view bytes) {
  return Hasher().add(bytes).finish();
}

std::string sha256_of_file(const Path& path) {
  return Hasher().add_file(path).finish();
}

}  // namespace mechgraph
