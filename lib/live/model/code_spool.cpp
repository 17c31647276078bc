#include "live/model/code_spool.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"

namespace mechgraph {

void CodeSpool::add(SparseCodes batch) {
  if (last_.rows() > 0 && !file_.is_open()) {
    std::string name = std::filesystem::temp_directory_path() / "mechgraph-XXXXXX";
    if (const int descriptor = ::mkstemp(name.data()); descriptor >= 0) {
      file_.open(name, std::ios::in | std::ios::out | std::ios::binary);
      ::unlink(name.c_str());
      ::close(descriptor);
    }
  }
  for (Index token = 0; token < last_.rows(); ++token, ++tokens_in_file_) {
    const std::size_t count = last_[token].size();
    file_.write(reinterpret_cast<const char*>(&count), sizeof(count));
    file_.write(reinterpret_cast<const char*>(last_[token].data()), static_cast<Index>(last_[token].size_bytes()));
  }
  if (tokens_in_file_ > 0 && !file_.flush())
    fail("cannot write a temporary file in {}. Set TMPDIR to a folder with room",
         std::filesystem::temp_directory_path().string());
  last_ = std::move(batch);
}

void CodeSpool::replay(const std::function<void(std::span<const Activation>)>& visit) {
  if (tokens_in_file_ > 0) file_.seekg(0);
  std::vector<Activation> code;
  for (Index token = 0; token < tokens_in_file_; ++token) {
    std::size_t count = 0;
    file_.read(reinterpret_cast<char*>(&count), sizeof(count));
    code.resize(count);
    if (!file_.read(reinterpret_cast<char*>(code.data()), static_cast<Index>(count * sizeof(Activation))))
      fail("cannot read a temporary file back");
    visit(code);
  }
  for (Index token = 0; token < last_.rows(); ++token) visit(last_[token]);
}

}  // namespace mechgraph
