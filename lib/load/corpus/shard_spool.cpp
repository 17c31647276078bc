#include "load/corpus/shard_spool.hpp"

#include <unistd.h>
#include <cerrno>
#include <cstdlib>
#include "base/error.hpp"
#include "base/writing.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

template <typename T>
void write_items(std::ostream& file, const std::vector<T>& items) {
  file.write(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
}

template <typename T>
std::vector<T> read_items(std::istream& file, Index count) {
  std::vector<T> items(count);
  if (!file.read(reinterpret_cast<char*>(items.data()), count * sizeof(T))) fail("cannot read a temporary file");
  return items;
}

}  // namespace

ShardSpool::ShardSpool() {
  std::string path = fs::temp_directory_path() / "mechgraph-XXXXXX";
  // Only its owner can open a file that mkstemp makes.
  const int descriptor = ::mkstemp(path.data());
  if (descriptor < 0) cannot_write(fs::temp_directory_path(), errno);
  ::close(descriptor);
  file_.open(path, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  fs::remove(path);
}

void ShardSpool::add(Index shard, const Ragged<TokenId>& documents) {
  places_[shard] = {file_.seekp(0, std::ios::end).tellp(), documents.rows()};
  write_items(file_, documents.offsets);
  write_items(file_, documents.values);
  if (!file_.flush()) {
    fail("cannot write the corpus's tokens to {}. Set TMPDIR to a folder with room",
         fs::temp_directory_path().string());
  }
}

Ragged<TokenId> ShardSpool::read(Index shard) {
  const Place place = places_.at(shard);
  Ragged<TokenId> documents{read_items<Index>(file_.seekg(place.byte), place.documents + 1)};
  documents.values = read_items<TokenId>(file_, documents.total());
  return documents;
}

}  // namespace mechgraph
