#include "io/zip_file.hpp"

#include <zip.h>

#include "base/error.hpp"

namespace mechgraph {
namespace {

constexpr zip_uint64_t max_member_bytes = zip_uint64_t{1} << 36;

}  // namespace

ZipFile::ZipFile(Path path)
    : path_(std::move(path)), archive_(zip_open(path_.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
  if (!archive_) {
    bad_input(
        "{} is truncated, or is not a zip archive as numpy and PyTorch write them (a git clone needs "
        "`git lfs pull`)",
        path_.string());
  }
  zip_stat_t member;
  for (zip_uint64_t i = 0; zip_stat_index(archive_.get(), i, 0, &member) == 0; ++i) {
    if (member.size > max_member_bytes) bad_input("{}: {} has over 64 GiB", path_.string(), member.name);
    members_[member.name] = static_cast<Index>(member.size);
  }
}

Index ZipFile::size_of(const std::string& member) const {
  if (!members_.contains(member)) bad_input("{} has no {}", path_.string(), member);
  return members_.at(member);
}

void ZipFile::read(const std::string& member, std::span<char> destination) const {
  const bool is_whole = std::ssize(destination) == size_of(member);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen(archive_.get(), member.c_str(), 0),
                                                                zip_fclose);
  char beyond = 0;
  // libzip compares the checksum once it meets the end.
  if (!file || zip_fread(file.get(), destination.data(), destination.size()) != std::ssize(destination) ||
      (is_whole && zip_fread(file.get(), &beyond, 1) != 0)) {
    bad_input("{} is damaged in {}. Download it again", path_.string(), member);
  }
}

}  // namespace mechgraph
